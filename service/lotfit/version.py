"""The versions that every result records."""

VERSION = "0.1.0"

# Part of every computation's hash. Raise it whenever the same request would give other numbers.
ALGORITHM_VERSION = 2
