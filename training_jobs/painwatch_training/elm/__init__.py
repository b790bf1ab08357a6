"""Fitting the RBF extreme learning machine, on torch."""
