"""Learning, from labels, the chance that an answer is right, and when to trust it."""
