"""Sums of products that share their parts: how the inside algorithm holds the mass of many trees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lotfit.model.space.equations import ONE, Equations, Inverse

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Ways(NamedTuple):
    """Way w adds `weight[w]`, times the product of the values `operands[w]`, to the value `target[w]`."""

    target: np.ndarray
    operands: np.ndarray  # (ways, places)
    weight: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Ways"]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def is_recursive(self) -> bool:
        return bool(np.isin(self.operands, self.target).any())

    def rows(self, chosen: np.ndarray | slice) -> "Ways":
        return Ways(*(column[chosen] for column in self))

    def by_target(self) -> "Ways":
        return self.rows(np.argsort(self.target, kind="stable"))

    def targets(self) -> np.ndarray:
        """Those with fewest ways come first, since a processor then foresees where each one's loop ends."""
        distinct, ways = np.unique(self.target, return_counts=True)
        return distinct[np.argsort(ways, kind="stable")]

    def products(self, values: np.ndarray) -> np.ndarray:
        products = self.weight.astype(float)
        for column in self.operands.T:
            products *= values[column]
        return products

    def add_to(self, values: np.ndarray) -> None:
        np.add.at(values, self.target, self.products(values))

    def merged(self) -> "Ways":
        """Return one way for all those that differ only in their weights."""
        _, first, same = np.unique(row_digests(self.target, *self.operands.T), True, True)
        order = np.argsort(first)
        return self.rows(first[order])._replace(weight=np.bincount(same, self.weight, len(first))[order])


@dataclass(frozen=True, eq=False)
class Sums:
    """The values are 1, then some inputs, and then *entries*, each of which is the sum of its ways.

    The operands of a layer are inputs, or entries of earlier layers. Those of a *recursive* layer may be its
    own entries too, which then sum trees of every size.
    """

    layers: Sequence[Ways] = ()
    size: int = 1

    def __len__(self) -> int:
        return sum(len(layer.target) for layer in self.layers)

    @cached_property
    def is_recursive(self) -> bool:
        return any(layer.is_recursive for layer in self.layers)

    @cached_property
    def _equations(self) -> list[Equations]:
        return [Equations(*layer) for layer in self.layers]

    def values(self, inputs: np.ndarray) -> np.ndarray:
        if self.is_recursive:
            return self.solve(inputs).values
        values = self._first_values(inputs)
        for layer in self.layers:
            layer.add_to(values)
        return values

    def solve(self, inputs: np.ndarray) -> "Solution":
        values = self._first_values(inputs)
        return Solution(values, [(layer, layer.solve(values)) for layer in self._equations])

    def _first_values(self, inputs: np.ndarray) -> np.ndarray:
        values = np.zeros(max(self.size, 1 + len(inputs)))
        values[ONE] = 1
        values[1 : 1 + len(inputs)] = inputs
        return values

    def needed_for(self, entries: np.ndarray) -> "Sums":
        """Leave out the ways on which these entries do not depend."""
        is_needed = np.zeros(self.size, bool)
        layers = []
        is_needed[entries] = True
        for layer in reversed(self.layers):
            kept = layer.rows(slice(0))
            while np.count_nonzero(chosen := is_needed[layer.target]) > len(kept.target):
                kept = layer.rows(chosen)
                is_needed[kept.operands] = True
            layers.append(kept)
        return Sums([layer for layer in reversed(layers) if len(layer.target)], self.size)

    def with_constants(self, inputs: np.ndarray, free: np.ndarray) -> "Sums":
        """Move into the weights all that depends on none of the `free` inputs."""
        values = self.values(inputs)
        varies = np.zeros(self.size, bool)
        layers = []
        varies[1 + free] = True
        for layer in self.layers:
            while not varies[reached := layer.target[(stays := varies[layer.operands]).any(axis=1)]].all():
                varies[reached] = True
            constants = layer._replace(operands=np.where(stays, ONE, layer.operands))
            rest = Ways(layer.target, np.where(stays, layer.operands, ONE), constants.products(values))
            layers.append(rest.merged() if constants.operands.any() else rest)
        return Sums(layers, self.size)

    def commuted(self) -> "Sums":
        """Merge the ways that differ only in the order of their operands, as those of `and` do."""
        layers = [layer._replace(operands=np.sort(layer.operands, axis=1)).merged() for layer in self.layers]
        return Sums(layers, self.size)

    def renumbered(self, inputs: np.ndarray, entries: np.ndarray) -> tuple["Sums", np.ndarray]:
        """Keep only these inputs, and what these entries need. Return the entries' new positions too."""
        layers = self.needed_for(entries).layers
        kept = np.concatenate([[ONE], 1 + inputs, *(layer.targets() for layer in layers)])
        position = np.zeros(kept.max() + 1, np.int32)
        position[kept] = np.arange(len(kept))
        moved = [Ways(position[layer.target], position[layer.operands], layer.weight) for layer in layers]
        return Sums([layer.by_target() for layer in moved], len(kept)), position[entries]

    def apart(self, inputs: np.ndarray, entries: np.ndarray, most_ways: int) -> "Parts | None":
        """Split these entries by how often their products use each of some inputs, and take those out.

        Return None if that takes more than `most_ways`, as it does if a recursion uses those inputs.
        """
        # Value v has the parts first[v]:first[v] + many[v]. Part p is the new value at[p] and has uses[p].
        first = np.arange(self.size)
        many = np.ones(self.size, np.int64)
        at = np.arange(self.size, dtype=np.int32)
        uses = np.zeros((self.size, len(inputs)), np.uint8)
        at[1 + inputs] = ONE
        uses[1 + inputs] = np.eye(len(inputs))
        layers = []
        for layer in self.layers:
            if layer.is_recursive:
                if (many[layer.operands] > 1).any() or uses[first[layer.operands]].any():
                    return None
                layers.append(layer._replace(operands=at[first[layer.operands]]))
                continue
            most_ways -= many[layer.operands].prod(axis=1, dtype=float).sum()
            if most_ways < 0:
                return None
            for place in range(layer.operands.shape[1]):
                row, part = runs(many[layer.operands[:, place]])
                layer = layer.rows(row)
                layer.operands[:, place] = first[layer.operands[:, place]] + part
            used = uses[layer.operands].sum(axis=1, dtype=np.uint8)
            made, part = np.unique(np.column_stack([layer.target, used]), axis=0, return_inverse=True)
            split, start, counts = np.unique(made[:, 0], return_index=True, return_counts=True)
            first[split] = len(at) + start
            many[split] = counts
            layers.append(Ways((len(at) + part).astype(np.int32), at[layer.operands], layer.weight))
            at = np.concatenate([at, np.arange(len(at), len(at) + len(made), dtype=np.int32)])
            uses = np.concatenate([uses, made[:, 1:].astype(np.uint8)])
        whole, part = runs(many[entries])
        parts = first[entries[whole]] + part
        return Parts(Sums(layers, len(at)), whole, at[parts], uses[parts])

    def all_ways(self) -> Ways:
        nothing = Ways(np.empty(0, np.int32), np.empty((0, 1), np.int32), np.empty(0))
        return Ways.joined(self.layers or [nothing])

    def arrays(self) -> dict[str, np.ndarray]:
        return {**self.all_ways()._asdict(), "layers": np.array([len(layer.target) for layer in self.layers])}

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        ways = Ways(*(arrays[name] for name in Ways._fields))
        edges = np.cumsum([0, *arrays["layers"]])
        return cls(list(map(ways.rows, map(slice, edges, edges[1:]))), int(ways.target.max()) + 1)


class Solution(NamedTuple):
    values: np.ndarray
    layers: list[tuple[Equations, Inverse | None]]

    def pull_back(self, slopes: np.ndarray) -> None:
        """Take the slopes in all the values, and add to those in the inputs what passes through entries."""
        for layer, inverse in reversed(self.layers):
            layer.pull_back(self.values, inverse, slopes)


class Parts(NamedTuple):
    """Part p of the entry numbered `whole[p]` is the value `entry[p]` times the inputs to the `powers[p]`."""

    sums: Sums
    whole: np.ndarray
    entry: np.ndarray
    powers: np.ndarray


def row_digests(*columns: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row of some columns of whole numbers."""
    digests = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        digests += column.astype(np.uint64) + np.uint64(1)
        digests *= _SCRAMBLE
        digests ^= digests >> np.uint64(32)
    return digests


def runs(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lay runs of these lengths end to end. Return each item's run, and its place within that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
