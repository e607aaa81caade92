"""Datasets, and the inputs that computations are given."""
