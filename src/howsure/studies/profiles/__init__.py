"""Uncertainty profiles, and the choice of a metric or a model by them."""
