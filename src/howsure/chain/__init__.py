"""Where doubt comes from: the four-stage chain, and what is estimated from it."""
