"""Write results to files. Nothing here connects to a store or queues work."""
