"""One class an item, several classes, or entities, behind one interface."""
