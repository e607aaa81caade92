"""Function learning: a hypothesis gives an output, such as a number or a list, for each input."""
