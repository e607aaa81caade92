"""The number game: a concept is a set of the whole numbers from 1 to a domain."""
