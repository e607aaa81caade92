def largest_piece(pieces: tuple[dict, ...]) -> dict | None:
    """It is undefined on a tie."""
    *others, largest = sorted(pieces, key=lambda piece: piece["size"])
    return None if others and others[-1]["size"] == largest["size"] else largest
