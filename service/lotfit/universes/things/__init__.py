"""Property induction: a concept is a set of things with names, which a table of features describes."""
