"""The primitives of clocks.grammar."""


def wrap(hour: int) -> int:
    """After 12 comes 1."""
    return (hour - 1) % 12 + 1


def mirror(hour: int) -> int:
    """Reflect the hand from left to right, so that 3 becomes 9."""
    return wrap(12 - hour)
