"""Grammars, extensions, the likelihood and metrics, with no database or queue."""
