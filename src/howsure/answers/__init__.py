"""Reading replies: their words, whether they answer at all, and what they answer."""
