"""From similarities to a confidence, and from a confidence to a decision."""
