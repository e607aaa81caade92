"""Typed settings, and the descriptions of computations that clients and workers share."""
