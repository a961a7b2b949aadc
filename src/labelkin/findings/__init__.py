"""What a user is told, all of it from one posterior."""
