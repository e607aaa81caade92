"""Figures, and the HTML report. Nothing here connects to a store or queues work."""
