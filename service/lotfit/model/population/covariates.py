"""Attributes of participants that move whatever varies between them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lotfit.errors import InputError
from lotfit.text import listed

MAX_LEVELS = 10
SD = "sd"


@dataclass(frozen=True)
class Covariate:
    """Each participant's value of an attribute, and how values are coded.

    Numbers are standardised by `mean` and `sd`. Text has `levels`, which are contrasted with the first.
    """

    attribute: str
    values: dict[str, float | str]
    mean: float = 0.0
    sd: float = 1.0
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, attribute: str, values: Mapping[str, float | str]) -> Self:
        counts = Counter(values.values())
        if len(counts) < 2:
            raise InputError(
                f"The covariate {attribute!r} is the same for everyone, so it can explain nothing."
            )
        if attribute == SD:
            raise InputError(
                "A covariate cannot be named sd, which names the spread of people. Rename the column."
            )
        if not any(isinstance(value, str) for value in counts):
            numbers = np.sort(np.array(list(values.values())))
            return cls(attribute, dict(values), float(numbers.mean()), float(numbers.std(ddof=1)))
        if len(counts) > MAX_LEVELS:
            raise InputError(
                f"The covariate {attribute!r} is text with {len(counts):,} values, and the limit is "
                f"{MAX_LEVELS}. Group them."
            )
        levels = sorted(map(str, counts), key=lambda level: (-counts[level], level))
        return cls(attribute, dict(values), levels=(levels[0], *sorted(levels[1:])))

    def among(self, values: Mapping[str, float | str]) -> Self:
        """Return the covariate of other people, coded as this one is."""
        strange = {
            str(value)
            for value in values.values()
            if (value not in self.levels if self.levels else isinstance(value, str))
        }
        if strange:
            known = listed(self.levels) if self.levels else "numbers"
            raise InputError(
                f"The fit knows the covariate {self.attribute!r} as {known}, "
                f"but here it is {listed(sorted(strange), 5)}."
            )
        return replace(self, values=dict(values))

    @property
    def terms(self) -> list[str]:
        return [f"{self.attribute}={level}" for level in self.levels[1:]] or [self.attribute]

    @property
    def note(self) -> str:
        if self.levels:
            return f"The effects of {self.attribute} are contrasts with {self.levels[0]}, the centre's value."
        return (
            f"The effect of {self.attribute} is for one standard deviation ({self.sd:.4g}), "
            f"and the centre is at its mean ({self.mean:.4g})."
        )

    def columns(self, participants: Sequence[str]) -> np.ndarray:
        """Return shape (participants, terms)."""
        values = np.array([self.values[name] for name in participants], dtype=object)[:, None]
        if self.levels:
            return (values == np.array(self.levels[1:], dtype=object)).astype(float)
        return (values.astype(float) - self.mean) / self.sd
