"""Steps that several kinds of computation take."""
