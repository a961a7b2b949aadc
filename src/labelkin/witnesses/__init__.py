"""What content and context say about each item's class, before anyone judges a label."""
