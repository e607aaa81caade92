"""The scale on which ratings were given."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lotfit.errors import InputError
from lotfit.reading.values import THOUSANDS
from lotfit.text import as_number

RESCALED = "rescaled"
_FURTHEST = 10


class Scale(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:.15g}..{self.high:.15g}"

    def parse_rating(self, text: str) -> float:
        """Return the rating on a scale of 0 to 1. A ValueError reads like those of `values`."""
        rating = as_number(text.replace(",", "."))
        if math.isnan(rating):
            raise ValueError(f"is not a number, but --scale {self} says that the responses are ratings")
        if THOUSANDS.fullmatch(text.lstrip("+-")) and self.low <= rating * 1000 <= self.high:
            raise ValueError("is ambiguous: it may hold a thousands separator. Write ratings without one")
        if not self.low <= rating <= self.high:
            raise ValueError(f"is outside the scale {self}")
        # abs turns -0.0 into 0.0, which would otherwise hash as other data.
        return abs(rating - self.low) / (self.high - self.low)

    def original(self, rescaled: float) -> float:
        return self.low + rescaled * (self.high - self.low)


class _Rescaled(Scale):
    """Ratings as lotfit stores them. Simulated ones are Normal, and so may lie a little outside 0..1."""

    def parse_rating(self, text: str) -> float:
        if not -_FURTHEST <= (rating := as_number(text)) <= _FURTHEST:
            raise ValueError(f"is not a rating on a scale of about 0 to 1, as --scale {RESCALED} says")
        return rating + 0.0


def read_scale(given: str | Sequence[float] | None) -> Scale | None:
    """Read "1..7", (1, 7) or "rescaled"."""
    if given is None:
        return None
    if isinstance(given, str) and given == RESCALED:
        return _Rescaled(0.0, 1.0)
    ends: Iterable[object] = ()
    if isinstance(given, str):
        # 0...5 could end at .5 or at 5.
        ends = () if "..." in given else given.split("..")
    elif isinstance(given, Iterable):
        ends = given
    numbers = [as_number(str(end).strip()) for end in ends]
    if len(numbers) != 2 or not 0 < numbers[1] - numbers[0] < math.inf:
        raise InputError(f"{given!r} is not a scale. Write its ends, the lower first, as in --scale 1..7.")
    return Scale(*numbers)
