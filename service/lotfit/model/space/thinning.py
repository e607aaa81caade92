"""Cut a chart down to what some posteriors need: all that matters much, and a weighted sample of the rest."""

from collections.abc import Sequence

import numpy as np

from lotfit.model.space.sums import Sums, Ways

_LEAST = 1e-300


def chances(importance: np.ndarray, count: int) -> np.ndarray:
    """Return probabilities in proportion to `importance`, but at most 1, that sum to `count` if they can."""
    if np.count_nonzero(importance) <= count:
        return (importance > 0).astype(float)
    falling = np.sort(importance)[::-1]
    thresholds = np.cumsum(falling[::-1])[::-1][:count] / np.arange(count, 0, -1)
    return np.minimum(importance / thresholds[np.argmax(falling[:count] <= thresholds)], 1)


def systematic_sample(chance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Choose each item with its chance, and spread the choices evenly along the list."""
    passed = np.floor(np.cumsum(np.where(chance < 1, chance, 0)) + rng.random())
    return np.flatnonzero((chance >= 1) | (np.diff(passed, prepend=0) > 0))


class Thinner:
    """Samples the ways of some sums, from the `roots` down.

    `guides` are vectors of inputs, and `importance`, with shape (guides, roots), says how much the roots
    matter under each. An entry shares its importance among its ways as it shares its mass.
    """

    def __init__(
        self, sums: Sums, guides: Sequence[np.ndarray], roots: np.ndarray, importance: np.ndarray
    ) -> None:
        self._size = sums.size
        self._roots = roots
        self._importance = importance
        self._layers = [layer.by_target() for layer in sums.layers]
        values = [sums.values(inputs) for inputs in guides]
        self._shares = [
            np.array(
                [layer.products(own) / np.maximum(own[layer.target], _LEAST) for own in values], np.float32
            )
            for layer in self._layers
        ]

    def thin(self, threshold: float, rng: np.random.Generator) -> Sums:
        """Keep each way whose importance reaches the threshold, and a weighted sample of the others."""
        of_entry = np.zeros((len(self._importance), self._size))
        layers = []
        of_entry[:, self._roots] = self._importance
        for layer, shares in zip(reversed(self._layers), reversed(self._shares), strict=True):
            of_way = of_entry.take(layer.target, axis=1) * shares
            chance = _chances_within_entries(of_way.sum(axis=0), layer.target - layer.target[0], threshold)
            kept = systematic_sample(chance, rng)
            layers.append(Ways(layer.target[kept], layer.operands[kept], layer.weight[kept] / chance[kept]))
            for own, passed_on in zip(of_entry, of_way[:, kept] / chance[kept], strict=True):
                for column in layers[-1].operands.T:
                    np.add.at(own, column, passed_on)
        return Sums(layers[::-1], self._size)


def _chances_within_entries(importance: np.ndarray, entry: np.ndarray, threshold: float) -> np.ndarray:
    """An entry's light ways get a whole number of draws, so that the sample keeps their total mass."""
    is_light = importance < threshold
    light = np.bincount(entry, importance * is_light)
    # The little extra keeps rounding from leaving an entry with no way.
    draws = np.ceil(light / threshold) * (1 + 1e-7)
    return np.where(is_light, np.minimum(importance * (draws / np.maximum(light, _LEAST))[entry], 1), 1)
