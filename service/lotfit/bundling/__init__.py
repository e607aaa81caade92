"""Write all that a reader needs to check a paper, and rerun it."""
