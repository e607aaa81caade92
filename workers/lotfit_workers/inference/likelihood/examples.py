"""The posterior given sets of examples, laid out for its kernels."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from lotfit.model.beliefs import Learner
from lotfit.model.evidence.examples import example_counts
from lotfit.model.parameters import FITTED, Named, Values
from lotfit.model.space.hypotheses import Terms
from lotfit.model.stimuli import ExampleSet
from lotfit_workers.inference.likelihood.base import FastEvidence
from lotfit_workers.inference.likelihood.prior import FastPrior
from lotfit_workers.inference.likelihood.signature_sums import alpha_basis, presum, worth_presumming
from lotfit_workers.inference.memory import require_memory
from lotfit_workers.kernels import examples
from lotfit_workers.kernels.lanes import LANES, aligned_zeros, in_lanes
from lotfit_workers.kernels.nesting import nest

# How many arrays of example sets by targets a fit holds while it summarises: counts, mass and predictions.
_GRIDS_OF_A_FIT = 16
_PRESUMMED_AT_ONCE = 16_000_000


class FastExamples(FastEvidence):
    def __init__(
        self, named: Named, terms: Terms, example_sets: Sequence[ExampleSet], _: FastPrior | None
    ) -> None:
        alpha = named["alpha"]
        domain = terms.bits
        self._fixed_alpha = None if alpha == FITTED else float(alpha)
        self._fits_exponent = named["size_exponent"] == FITTED
        self._first_exponent = 1.0 if self._fits_exponent else float(named["size_exponent"])
        self._lengths = in_lanes(np.array([len(stimulus.code) for stimulus in example_sets]))
        blocks = len(self._lengths)
        self._degree = int(self._lengths.max())
        powers = self._degree + 1 if self._fixed_alpha is None else 1
        can_presum = (
            not (self._fits_exponent or any(stimulus.negatives for stimulus in example_sets))
            and named["prior_exponent"] == 1
        )
        presummed = worth_presumming(terms, powers) if can_presum else np.empty(0, np.intp)
        chosen = ~np.isin(terms.signature, presummed)
        needed = np.unique(terms.extension[chosen])
        require_memory(
            self._peak_bytes(terms, len(needed), len(presummed) * powers),
            f"Fitting {len(example_sets):,} example sets with {len(terms.members):,} distinct extensions and "
            f"{terms.counts.shape[1]:,} fitted rules",
            "Use fewer example sets or a smaller grammar, or make a large nonterminal fixed",
        )
        nesting = nest(terms.words[needed], domain)
        extensions = needed[nesting.extension]
        members = terms.members[extensions]
        slot_count = int(nesting.slot.max(initial=0)) + 1
        self._prior = FastPrior(named, terms, chosen, extensions)
        self._smallness = domain / members.sum(axis=1)
        self._arrays = examples.ExampleArrays(
            **{
                name: getattr(self._prior.arrays, name)
                for name in ("factor", "factor_slope", "mass", "mass_slope")
            },
            **{name: getattr(nesting, name) for name in ("source", "slot", "edges", "added")},
            **self._places(example_sets, members),
            ratio=self._smallness**self._first_exponent,
            hit_slope=np.zeros(len(members)),
            presummed_signature=presummed,
            presummed=self._presum(terms, example_sets, presummed, powers),
            basis=aligned_zeros(blocks, powers, 2),
            miss=aligned_zeros(2 * self._degree + 1),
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

    def on_targets(self, learner: Learner) -> np.ndarray:
        alpha = learner.values["alpha"]
        if self._fixed_alpha is None and self._arrays.presums:
            self._set_basis(alpha)
        if self._fits_exponent:
            np.power(self._smallness, learner.values["size_exponent"], out=self._arrays.ratio)
        self._prior.weigh(learner)
        examples.mass_on_targets(self._arrays, alpha, self._on_targets)
        return self._on_targets

    def pull_back(self, learner: Learner, slopes: np.ndarray, theta_slopes: np.ndarray) -> Values:
        arrays = self._arrays
        alpha = learner.values["alpha"]
        named = {
            "alpha": examples.pull_back_targets(
                arrays, alpha, self._fixed_alpha is None, self._fits_exponent, slopes
            )
        }
        if self._fits_exponent:
            share = alpha * arrays.ratio / (alpha * arrays.ratio + 1 - alpha)
            named["size_exponent"] = (arrays.hit_slope * arrays.mass) @ (share * np.log(self._smallness))
            arrays.hit_slope[:] = 0
        return {**named, **self._prior.pull_back(learner, theta_slopes)}

    @staticmethod
    def tally(members: np.ndarray, stimulus: ExampleSet) -> np.ndarray:
        """Return for each extension the numbers that settle its likelihood.

        They count its members, the examples inside, all that go against it, and the negatives outside.
        """
        shown, denied = (
            np.array(numbers, np.intp) - 1 for numbers in (stimulus.examples, stimulus.negatives)
        )
        hits, wrong = (np.count_nonzero(members[:, numbers], axis=1) for numbers in (shown, denied))
        return np.column_stack(
            [np.count_nonzero(members, axis=1), hits, len(shown) - hits + wrong, len(denied) - wrong]
        )

    def weigh_tallies(self, tallies: np.ndarray, values: Values) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return each tally's likelihood, and the slopes of its log in the evidence's parameters."""
        sizes, hits, against, rightly_denied = tallies.T
        alpha = values["alpha"]
        smallness = self._arrays.domain / sizes
        ratio = smallness ** values["size_exponent"]
        hit = alpha * ratio + 1 - alpha
        slopes = {"size_exponent": hits * alpha * ratio * np.log(smallness) / hit}
        if self._fixed_alpha is None:
            slopes["alpha"] = hits * (ratio - 1) / hit - against / (1 - alpha) + rightly_denied / (1 + alpha)
        return hit**hits * (1 - alpha) ** against * (1 + alpha) ** rightly_denied, slopes

    def _peak_bytes(self, terms: Terms, extensions: int, matrices: int) -> float:
        """Estimate the memory of a fit, in which `extensions` are summed one by one."""
        sets = self._lengths.size
        domain = terms.members.shape[1]
        floats = sets * (matrices + _GRIDS_OF_A_FIT) * (domain + 1)
        # A bit for each example and extension, which is held twice while it is laid out.
        examples = 2 * extensions * self._lengths.max(axis=1).sum() * LANES / 8
        return 8 * floats + examples + terms.members.nbytes + 3 * extensions * domain

    def _set_basis(self, alpha: float) -> None:
        powers = np.arange(self._degree + 1)[:, None, None]
        basis = alpha_basis(alpha, self._lengths, self._degree)
        slope = basis * (powers / alpha - (self._lengths - powers) / np.float64(1 - alpha))
        self._arrays.basis[:, :, 0] = basis.swapaxes(0, 1)
        self._arrays.basis[:, :, 1] = slope.swapaxes(0, 1)

    def _presum(
        self, terms: Terms, example_sets: Sequence[ExampleSet], signatures: np.ndarray, powers: int
    ) -> np.ndarray:
        blocks = len(self._lengths)
        domain = terms.members.shape[1]
        # Spare lanes get an empty set, whose mass is positive, so that nothing divides by zero.
        counts = np.zeros((blocks * LANES, domain))
        counts[: len(example_sets)] = example_counts([stimulus.examples for stimulus in example_sets], domain)
        matrices = aligned_zeros(blocks, len(signatures), powers, domain + 1)
        at_once = max(_PRESUMMED_AT_ONCE // ((self._degree + 1) * (domain + 1) * LANES), 1)
        for (index, signature), first in product(enumerate(signatures), range(0, blocks, at_once)):
            some = counts[first * LANES : (first + at_once) * LANES]
            coefficients = presum(terms, signature, some, self._degree, self._first_exponent)
            if self._fixed_alpha is not None:
                basis = alpha_basis(self._fixed_alpha, some.sum(axis=1), self._degree)
                coefficients = (coefficients * basis[:, :, None]).sum(axis=0, keepdims=True)
            matrices[first : first + at_once, index] = in_lanes(coefficients.swapaxes(0, 1))
        return matrices

    def _places(self, example_sets: Sequence[ExampleSet], members: np.ndarray) -> dict[str, np.ndarray]:
        """Work out which example lies in which extension, with one bit for each lane."""
        shown = _by_block([stimulus.examples for stimulus in example_sets])
        denied = _by_block([stimulus.negatives for stimulus in example_sets])
        # The kernel reads a block's first place even if no set has an example there.
        shown = [block if len(block) else np.zeros((1, LANES), int) for block in shown]
        places = [np.vstack([one, -other]) for one, other in zip(shown, denied, strict=True)]
        holds = np.column_stack([np.zeros(len(members), bool), members])
        inside = [
            np.packbits(holds.take(np.abs(block).astype(int), axis=1), axis=-1, bitorder="little").ravel()
            for block in places
        ]
        first_place = np.cumsum([0, *map(len, places)])
        sign = aligned_zeros(first_place[-1])
        sign[:] = np.sign(np.concatenate(places))
        return {
            "first_place": first_place,
            "positives": np.array(list(map(len, shown))),
            "inside": np.concatenate(inside).view("<u4"),
            "sign": sign,
        }


def _by_block(sets: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
    """Return each block's numbers with shape (its longest set, lanes), and 0 where a set has ended."""
    padded = np.zeros((len(sets), max(map(len, sets))))
    for row, numbers in zip(padded, sets, strict=True):
        row[: len(numbers)] = numbers
    return [block[block.any(axis=1)].astype(int) for block in in_lanes(padded)]
