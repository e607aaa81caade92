"""The worker: it takes tasks from the store, computes them, and stores the results."""
