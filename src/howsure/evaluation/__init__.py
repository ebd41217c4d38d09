"""How good confidences are. Plain functions on arrays."""
