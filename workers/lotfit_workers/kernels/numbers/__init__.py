"""Evaluate and search the trees of a grammar of numbers."""
