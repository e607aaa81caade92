"""Exclusion rules and model-versus-human summaries."""
