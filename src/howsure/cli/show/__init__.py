"""What the commands found, for a person."""
