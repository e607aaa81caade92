"""Rule learning: a concept says of an object in its scene whether it belongs."""
