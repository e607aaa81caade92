def half(number: int) -> int | None:
    """An odd number has no half."""
    return None if number % 2 else number // 2
