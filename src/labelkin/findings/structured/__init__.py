"""What a user is told of sets of labels, and of entities."""
