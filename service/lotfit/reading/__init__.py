"""Read and check researchers' files and DataFrames."""
