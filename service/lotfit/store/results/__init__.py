"""What computations have produced."""
