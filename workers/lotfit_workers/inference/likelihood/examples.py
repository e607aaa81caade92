"""The posterior given sets of examples, laid out for its kernels."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from lotfit.model.assembly import Model
from lotfit.model.beliefs import Learner
from lotfit.model.evidence.examples import example_counts
from lotfit.model.parameters import FITTED, Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.trials import Stimulus
from lotfit_workers.inference.likelihood.base import FastEvidence
from lotfit_workers.inference.likelihood.presumming import alpha_basis, presum, worth_presumming
from lotfit_workers.inference.likelihood.prior import lay_out_prior
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels import examples, prior
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, in_lanes
from lotfit_workers.kernels.nesting import nest

# How many arrays of example sets by targets a fit holds while it summarises: counts, mass and predictions.
_GRIDS_OF_A_FIT = 16
_PRESUMMED_AT_ONCE = 16_000_000


class FastExamples(FastEvidence):
    """`on_extensions` works only if `by_extension`, because presumming leaves some extensions out."""

    def __init__(
        self, model: Model, terms: Terms, example_sets: Sequence[Stimulus], by_extension: bool
    ) -> None:
        alpha, domain = model.choices["alpha"], model.universe.size
        self._fixed_alpha = None if alpha == FITTED else float(alpha)
        self._lengths = in_lanes(np.array(list(map(len, example_sets))))
        blocks, self._degree = len(self._lengths), int(self._lengths.max())
        powers = self._degree + 1 if self._fixed_alpha is None else 1
        presummed = np.empty(0, np.intp) if by_extension else worth_presumming(terms, powers)
        chosen = ~np.isin(terms.signature, presummed)
        needed = np.unique(terms.extension[chosen])
        require_memory(
            self._peak_bytes(terms, len(needed), len(presummed) * powers, by_extension),
            f"Fitting {len(example_sets):,} example sets with {len(terms.members):,} distinct extensions and "
            f"{terms.counts.shape[1]:,} fitted rules",
            "Use fewer example sets or a smaller grammar, or make a large nonterminal fixed",
        )
        nesting = nest(terms.words[needed], domain)
        self.extensions = needed[nesting.extension]
        members, slot_count = terms.members[self.extensions], int(nesting.slot.max(initial=0)) + 1
        self._prior = lay_out_prior(terms, chosen, self.extensions)
        self._arrays = examples.ExampleArrays(
            **{name: getattr(self._prior, name) for name in ("factor", "factor_slope", "mass", "mass_slope")},
            **{name: getattr(nesting, name) for name in ("source", "slot", "edges", "added")},
            **self._places(example_sets, members),
            ratio=domain / members.sum(axis=1),
            presummed_signature=presummed,
            presummed=self._presum(terms, example_sets, presummed, powers),
            basis=aligned_zeros(blocks, powers, 2),
            miss=aligned_zeros(self._degree),
            slots=aligned_zeros(slot_count),
            steps=len(members),
            slot_count=slot_count,
            blocks=blocks,
            presums=len(presummed),
            powers=powers,
            domain=domain,
        )
        self._arrays.basis[:, :, 0] = 1
        self._on_targets = aligned_zeros(blocks, domain + 1)
        self._on_extensions = aligned_zeros(blocks, len(members) * by_extension)

    def on_targets(self, learner: Learner) -> np.ndarray:
        alpha = learner.values["alpha"]
        if self._fixed_alpha is None and self._arrays.presums:
            self._set_basis(alpha)
        prior.weigh(self._prior, learner.theta)
        examples.mass_on_targets(self._arrays, alpha, self._on_targets)
        return self._on_targets

    def on_extensions(self, learner: Learner) -> np.ndarray:
        assert self._on_extensions.size, "it was made by_extension"
        prior.weigh(self._prior, learner.theta)
        examples.mass_on_extensions(self._arrays, learner.values["alpha"], self._on_extensions)
        return self._on_extensions

    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        kernel = examples.pull_back_targets if slopes is self._on_targets else examples.pull_back_extensions
        alpha_slope = kernel(self._arrays, learner.values["alpha"], self._fixed_alpha is None, slopes)
        prior.pull_back(self._prior, theta_slopes)
        return {"alpha": alpha_slope}

    def _peak_bytes(self, terms: Terms, extensions: int, matrices: int, by_extension: bool) -> float:
        """Estimate the memory of a fit, in which `extensions` are summed one by one."""
        sets, domain = self._lengths.size, terms.members.shape[1]
        floats = sets * ((matrices + _GRIDS_OF_A_FIT) * (domain + 1) + extensions * by_extension)
        # A bit for each example and extension, which is held twice while it is laid out.
        examples = 2 * extensions * self._lengths.max(axis=1).sum() * LANES / 8
        return 8 * floats + examples + terms.members.nbytes + 3 * extensions * domain

    def _set_basis(self, alpha: float) -> None:
        powers = np.arange(self._degree + 1)[:, None, None]
        basis = alpha_basis(alpha, self._lengths, self._degree)
        slope = basis * (powers / alpha - (self._lengths - powers) / np.float64(1 - alpha))
        self._arrays.basis[:, :, 0], self._arrays.basis[:, :, 1] = basis.swapaxes(0, 1), slope.swapaxes(0, 1)

    def _presum(
        self, terms: Terms, example_sets: Sequence[Stimulus], signatures: np.ndarray, powers: int
    ) -> np.ndarray:
        blocks, domain = len(self._lengths), terms.members.shape[1]
        # Spare lanes get an empty set, whose mass is positive, so that nothing divides by zero.
        counts = np.zeros((blocks * LANES, domain))
        counts[: len(example_sets)] = example_counts(example_sets, domain)
        matrices = aligned_zeros(blocks, len(signatures), powers, domain + 1)
        at_once = max(_PRESUMMED_AT_ONCE // ((self._degree + 1) * (domain + 1) * LANES), 1)
        for (index, signature), first in product(enumerate(signatures), range(0, blocks, at_once)):
            some = counts[first * LANES : (first + at_once) * LANES]
            coefficients = presum(terms, signature, some, self._degree)
            if self._fixed_alpha is not None:
                basis = alpha_basis(self._fixed_alpha, some.sum(axis=1), self._degree)
                coefficients = (coefficients * basis[:, :, None]).sum(axis=0, keepdims=True)
            matrices[first : first + at_once, index] = in_lanes(coefficients.swapaxes(0, 1))
        return matrices

    def _places(self, example_sets: Sequence[Stimulus], members: np.ndarray) -> dict[str, np.ndarray]:
        """Work out which example lies in which extension, with one bit for each lane."""
        padded = np.zeros((len(example_sets), self._degree))
        for row, example_set in zip(padded, example_sets, strict=True):
            row[: len(example_set)] = example_set
        lengths = self._lengths.max(axis=1).astype(np.int64)
        places = [block[:length].astype(int) for block, length in zip(in_lanes(padded), lengths, strict=True)]
        holds = np.column_stack([np.zeros(len(members), bool), members])
        inside = [
            np.packbits(holds.take(block, axis=1), axis=-1, bitorder="little").ravel() for block in places
        ]
        present = aligned_zeros(int(lengths.sum()))
        present[:] = np.concatenate(places) > 0
        first_place = np.concatenate([[0], np.cumsum(lengths)])
        return {"first_place": first_place, "inside": np.concatenate(inside).view("<u4"), "present": present}
