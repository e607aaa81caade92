"""What people can answer, and how a belief about the answer becomes the chance of each.

An extension has some *bits* for each input, and so has every grid of predictions or counts for each target.
There is a bit for each choice, except that of yes and no only yes has one. In this module, an array has the
bits along its last axis, and `values` may hold arrays that broadcast against the other axes.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from lotfit.model.extensions import word_count
from lotfit.model.language.arithmetic import holds
from lotfit.model.language.evaluation import Evaluator
from lotfit.model.parameters import GUESS, Parameter
from lotfit.model.values import Value, value_key, written

UNLABELLED = -1
NO_AND_YES = ("no", "yes")
# A share of the posterior below this is only rounding, which a slope below 1 would magnify.
ROUNDING = 1e-13


class Leaning(NamedTuple):
    """The guess for a choice is offset + scale * its base rate. Both are numbers, or else arrays by cell."""

    offset: Any = 0.0
    scale: Any = 1.0

    def at(self, *index: Any) -> "Leaning":
        return Leaning(self.offset[index], self.scale[index]) if np.ndim(self.offset) else self


NO_LEANING = Leaning()


def sum_of_bits(amounts: np.ndarray) -> np.ndarray:
    """Sum along the last axis, and keep it. NumPy's own sum is slow along so short an axis."""
    return np.einsum("...b->...", amounts)[..., None]


@dataclass(frozen=True)
class Choices:
    """An answer or a label is a position among the `options`. Any other output is undefined."""

    options: tuple[Value, ...]

    # What the mean of a person's answers is called, when each is reduced by `direction`.
    rate = "conformity"

    def __reduce__(self) -> tuple:
        """What is cached cannot be sent to another process."""
        return type(self), (self.options,)

    def __len__(self) -> int:
        return len(self.options)

    @property
    def bits(self) -> int:
        return len(self.options)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(written, self.options))

    @property
    def are_typed(self) -> bool:
        """Lists cannot all be offered, so such choices are only the answers that have been met."""
        return any(isinstance(option, tuple) for option in self.options)

    def widened(self, outputs: Iterable[Value]) -> "Choices":
        new = {output for output in outputs if self.position(output) < 0}
        return Choices(tuple(sorted({*self.options, *new}, key=value_key))) if new else self

    @cached_property
    def guess(self) -> Parameter:
        """With two choices the guess is the chance of the second, and with more each has a base rate."""
        if len(self) == 2:
            return GUESS
        parts = tuple(f"guess_{name}" for name in self.names)
        return GUESS._replace(
            parts=parts,
            allowed="left out, since there are over two choices",
            accepts=lambda value: value == GUESS.default,
        )

    def position(self, output: Value) -> int:
        """Return -1 for an output that is no choice. A condition gives no or yes."""
        return self._positions.get(output, -1)

    @cached_property
    def _positions(self) -> dict[Value, int]:
        truths: dict[Value, int] = {0: 0, 1: 1, "false": 0, "true": 1} if self.options == NO_AND_YES else {}
        return truths | {option: at for at, option in enumerate(self.options)}

    def words(self, evaluator: Evaluator, outputs: np.ndarray) -> np.ndarray:
        """Return the extension of each way of an evaluator's array, with shape (ways, words)."""
        inputs = evaluator.universe.inputs
        chosen = np.broadcast_to(
            evaluator.look_up(outputs[:, :1], self.position, np.int32)[:, 0], (len(outputs), inputs)
        )
        way, place = np.nonzero(chosen >= 0)
        word, bit = np.divmod(place * self.bits + chosen[way, place], 64)
        words = np.zeros((len(outputs), word_count(inputs * self.bits)), np.uint64)
        np.add.at(words, (way, word), np.uint64(1) << bit.astype(np.uint64))
        return words

    def demands(self, labels: np.ndarray) -> np.ndarray:
        """Return what each label demands of each bit: 1, 0, or nothing, which is UNLABELLED."""
        return np.where(labels[:, None] == np.arange(self.bits), 1, UNLABELLED)

    def hits(self, answers: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return how often each row of a dataset gives each choice."""
        return (answers[..., None] == np.arange(self.bits)) * total[..., None]

    def completed(self, amounts: np.ndarray, whole: Any = 1.0) -> np.ndarray:
        """Return an amount for every choice, given those of the bits and their `whole`."""
        return amounts

    def of_completed(self, slopes: np.ndarray) -> np.ndarray:
        """Turn slopes in what `completed` returns into slopes in what it takes."""
        return slopes

    def compared(self, amounts: np.ndarray) -> np.ndarray:
        """Return the bits over which R² runs. Of two choices, the first says nothing more."""
        return amounts[..., -1:] if len(self) == 2 else amounts

    def base_rates(self, values: Mapping[str, Any]) -> np.ndarray:
        if len(self) == 2:
            second = np.asarray(values["guess"])[..., None]
            return np.concatenate([1 - second, second], axis=-1)[..., -self.bits :]
        if self.guess.parts[0] not in values:
            return np.full(len(self), 1 / len(self))
        rates = [values[part] for part in self.guess.parts]
        return np.stack(np.broadcast_arrays(*rates), axis=-1)

    def of_base_rates(self, slopes: np.ndarray) -> dict[str, np.ndarray]:
        """Turn slopes in the base rates into those in named parameters."""
        if len(self) == 2:
            return {"guess": slopes @ np.array([-1.0, 1.0])[-self.bits :]}
        return {part: slopes[..., at] for at, part in enumerate(self.guess.parts)}

    def guesses(self, values: Mapping[str, Any], leaning: Leaning) -> np.ndarray:
        return leaning.offset + leaning.scale * self.base_rates(values)

    def sharpened(self, q: np.ndarray, slope: Any) -> tuple[np.ndarray, np.ndarray]:
        """Raise q and the rest of the posterior to the slope, and return the shares that they then have."""
        rest = 1 - q.sum(axis=-1, keepdims=True)
        rest[rest < ROUNDING] = 0
        if np.all(slope == 1):
            return q, rest
        largest = np.maximum(q.max(axis=-1, keepdims=True), rest)
        power = np.asarray(slope)[..., None]
        q = (q / largest) ** power
        rest = (rest / largest) ** power
        whole = q.sum(axis=-1, keepdims=True) + rest
        return q / whole, rest / whole

    def probabilities(
        self, q: np.ndarray, values: Mapping[str, Any], leaning: Leaning = NO_LEANING
    ) -> np.ndarray:
        """People guess when they lapse, and when their hypothesis is undefined."""
        q, undefined = self.sharpened(q, values.get("slope", 1.0))
        lapse = np.asarray(values["lapse"])[..., None]
        return (1 - lapse) * q + (lapse + (1 - lapse) * undefined) * self.guesses(values, leaning)

    def log_scores(self, p: np.ndarray, hits: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return the log probability of the answers, without the multinomial coefficient."""
        return scipy.special.xlogy(hits, p).sum(axis=-1)

    def draw(self, p: np.ndarray, total: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return an answer for each row."""
        cumulative = p.cumsum(axis=-1)
        return (cumulative[:, :-1] <= rng.random((len(p), 1)) * cumulative[:, -1:]).sum(axis=1)

    def direction(self, p: np.ndarray) -> np.ndarray:
        """Return weights that reduce an answer to one number: here, its predicted probability."""
        return p


class YesOrNo(Choices):
    """An answer is a number of yeses, or a rating. An output that does not hold is no, not undefined."""

    rate = "yes rate"

    @property
    def bits(self) -> int:
        return 1

    def position(self, output: Value) -> int:
        return int(holds(output))

    def words(self, evaluator: Evaluator, outputs: np.ndarray) -> np.ndarray:
        return evaluator.bits(outputs)[:, 0]

    def demands(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None]

    def hits(self, answers: np.ndarray, total: np.ndarray) -> np.ndarray:
        return answers[..., None]

    def completed(self, amounts: np.ndarray, whole: Any = 1.0) -> np.ndarray:
        return np.concatenate([np.asarray(whole)[..., None] - amounts, amounts], axis=-1)

    def of_completed(self, slopes: np.ndarray) -> np.ndarray:
        return slopes[..., 1:] - slopes[..., :1]

    def probabilities(
        self, q: np.ndarray, values: Mapping[str, Any], leaning: Leaning = NO_LEANING
    ) -> np.ndarray:
        slope = values.get("slope", 1.0)
        lapse = np.asarray(values["lapse"])[..., None]
        q = q if np.all(slope == 1) else self.sharpened(q, slope)[0]
        return (1 - lapse) * q + lapse * self.guesses(values, leaning)

    def log_scores(self, p: np.ndarray, hits: np.ndarray, total: np.ndarray) -> np.ndarray:
        p_yes = p[..., 0]
        yes = hits[..., 0]
        if total.max() > 1 or not total.all():
            return scipy.special.xlogy(yes, p_yes) + scipy.special.xlog1py(total - yes, -p_yes)
        # Single trials take one logarithm each, which is several times quicker.
        with np.errstate(divide="ignore"):
            return np.log(np.abs(p_yes + (yes - 1.0)))

    def draw(self, p: np.ndarray, total: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        p_yes = p[:, 0]
        if total.max(initial=0) > 1 or not (total.all() and p_yes.all()):
            return rng.binomial(total, p_yes)
        # For single trials these are the answers that `binomial` gives, several times sooner.
        chance = rng.random(len(p_yes))
        return np.where(p_yes > 0.5, chance <= p_yes, chance > 1 - p_yes).astype(np.int64)

    def direction(self, p: np.ndarray) -> np.ndarray:
        return np.ones_like(p)


YES_OR_NO = YesOrNo(NO_AND_YES)
