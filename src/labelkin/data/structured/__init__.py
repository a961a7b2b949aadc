"""Labels with a structure: a set of classes for each item, or entities in running text."""
