"""Markov chains over any log density."""
