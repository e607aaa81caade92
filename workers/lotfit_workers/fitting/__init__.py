"""The posterior over a grammar's weights, its mode, and samplers for it."""
