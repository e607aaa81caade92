"""The likelihood of people's responses, laid out for the kernel."""

from collections.abc import Callable, Sequence

import numpy as np

from lotfit.errors import InputError
from lotfit.model.learner import Noise, example_counts, unexplained
from lotfit.model.responses import ExampleSet
from lotfit.model.space import Terms
from lotfit_workers.fitting import sweep
from lotfit_workers.fitting.folding import alpha_basis, fold, worth_folding
from lotfit_workers.fitting.lanes import LANES, aligned_zeros
from lotfit_workers.fitting.nesting import nest

# Below this, 1 - P(yes) has lost most of its digits to rounding.
_SMALLEST_COMPLEMENT = 1e-12


class Likelihood:
    """`yes` and `total` have shape (sets, domain). `alpha` is its fixed value, or None if it is fitted."""

    def __init__(
        self,
        terms: Terms,
        example_sets: Sequence[ExampleSet],
        yes: np.ndarray,
        total: np.ndarray,
        alpha: float | None,
    ) -> None:
        self._example_sets, self._yes, self._no, self._alpha = example_sets, yes, total - yes, alpha
        self.before_each_evaluation: Callable[[], None] = lambda: None
        self._blocks = -(-len(example_sets) // LANES)
        self._lengths = self._in_lanes(np.array([len(examples) for examples in example_sets]))
        self._degree = int(self._lengths.max())
        powers = 1 if alpha is not None else self._degree + 1
        folded = worth_folding(terms, powers)
        domain, signatures = terms.members.shape[1], len(terms.counts)
        signature, rule = np.nonzero(terms.counts)
        repeats = terms.counts[signature, rule]
        unfolded = self._unfolded(terms, ~np.isin(terms.signature, folded))
        self._sweep = sweep.Sweep(
            factor_edges=np.searchsorted(np.repeat(signature, repeats), np.arange(signatures + 1)),
            factor_rules=np.repeat(rule, repeats).astype(np.int16),
            yes=self._in_lanes(self._yes),
            no=self._in_lanes(self._no),
            folded_signature=folded,
            folded=self._folded(terms, folded, powers),
            basis=aligned_zeros(self._blocks, powers, 2),
            factor=np.zeros(signatures),
            factor_slope=np.zeros(signatures),
            miss=aligned_zeros(self._degree),
            sums=aligned_zeros(domain + 1),
            predictions=aligned_zeros(self._blocks, domain),
            slopes=np.zeros(terms.counts.shape[1] + 3),
            rules=terms.counts.shape[1],
            signatures=signatures,
            blocks=self._blocks,
            folds=len(folded),
            powers=powers,
            domain=domain,
            **unfolded,
        )
        self._sweep.basis[:, :, 0] = 1

    def value(self, theta: np.ndarray, noise: Noise) -> float:
        """Return the log likelihood without binomial coefficients."""
        return self._run(theta, noise, sweep.VALUE)

    def gradient(self, theta: np.ndarray, noise: Noise) -> tuple[float, np.ndarray]:
        """Return the value, and its slopes in each log θ followed by those in alpha, lapse and guess."""
        wanted = sweep.GRADIENT_WITH_ALPHA if self._alpha is None else sweep.GRADIENT
        return self._run(theta, noise, wanted), self._sweep.slopes.copy()

    def predict(self, theta: np.ndarray, noise: Noise) -> np.ndarray:
        """Return P(yes) with shape (sets, domain)."""
        self._run(theta, noise, sweep.PREDICTIONS)
        q = self._sweep.predictions.transpose(0, 2, 1).reshape(self._blocks * LANES, -1)[: len(self._yes)]
        return noise.p_yes(np.minimum(q, 1.0))

    def check(self, theta: np.ndarray, noise: Noise) -> None:
        """Refuse examples or responses that the model holds impossible."""
        p_yes = self.predict(theta, noise)
        if np.isnan(p_yes).any():
            raise unexplained(self._example_sets[np.argwhere(np.isnan(p_yes))[0, 0]])
        never = (p_yes <= sweep.SMALLEST_PROBABILITY) & (self._yes > 0)
        for row, column in np.argwhere(never | (1 - p_yes < _SMALLEST_COMPLEMENT) & (self._no > 0))[:1]:
            raise InputError(
                f"Someone answered {'yes' if never[row, column] else 'no'} to {column + 1} given "
                f"{list(self._example_sets[row])}, which the model rules out. "
                "Use a lapse above 0, with a guess between 0 and 1."
            )

    def _run(self, theta: np.ndarray, noise: Noise, wanted: int) -> float:
        self.before_each_evaluation()
        if self._alpha is None and self._sweep.folds:
            alpha, powers = noise.alpha, np.arange(self._degree + 1)[:, None, None]
            basis = alpha_basis(alpha, self._lengths, self._degree)
            slope = basis * (powers / alpha - (self._lengths - powers) / np.float64(1 - alpha))
            self._sweep.basis[:, :, 0], self._sweep.basis[:, :, 1] = (
                basis.swapaxes(0, 1),
                slope.swapaxes(0, 1),
            )
        return sweep.run_sweep(self._sweep, theta, *map(float, noise), wanted)

    def _in_lanes(self, by_set: np.ndarray) -> np.ndarray:
        """Turn shape (sets, ...) into (blocks, ..., lanes). Spare lanes repeat nothing and score nothing."""
        padded = np.zeros((self._blocks * LANES, *by_set.shape[1:]))
        padded[: len(by_set)] = by_set
        result = aligned_zeros(self._blocks, *by_set.shape[1:])
        result[:] = np.moveaxis(padded.reshape(self._blocks, LANES, *by_set.shape[1:]), 1, -1)
        return result

    def _folded(self, terms: Terms, signatures: np.ndarray, powers: int) -> np.ndarray:
        domain = terms.members.shape[1]
        # Spare lanes get an empty set, whose mass is positive, so that nothing divides by zero.
        counts = np.zeros((self._blocks * LANES, domain))
        counts[: len(self._example_sets)] = example_counts(self._example_sets, domain)
        matrices = aligned_zeros(self._blocks, len(signatures), powers, domain + 1)
        for index, signature in enumerate(signatures):
            coefficients = fold(terms, signature, counts, self._degree)
            if self._alpha is not None:
                basis = alpha_basis(self._alpha, counts.sum(axis=1), self._degree)
                coefficients = (coefficients * basis[:, :, None]).sum(axis=0, keepdims=True)
            matrices[:, index] = self._in_lanes(coefficients.swapaxes(0, 1))
        return matrices

    def _unfolded(self, terms: Terms, chosen: np.ndarray) -> dict:
        domain = terms.members.shape[1]
        extensions, term_extension = np.unique(terms.extension[chosen], return_inverse=True)
        nesting = nest(terms.words[extensions], domain)
        members = terms.members[extensions[nesting.extension]]
        examples = np.zeros((len(self._example_sets), self._degree))
        for row, example_set in zip(examples, self._example_sets, strict=True):
            row[: len(example_set)] = example_set
        lengths = self._lengths.max(axis=1).astype(np.int64)
        places = [
            block[:length].astype(int)
            for block, length in zip(self._in_lanes(examples), lengths, strict=True)
        ]
        holds = np.column_stack([np.zeros(len(members), bool), members])
        inside = [
            np.packbits(holds.take(block, axis=1), axis=-1, bitorder="little").ravel() for block in places
        ]
        present = aligned_zeros(int(lengths.sum()))
        present[:] = np.concatenate(places) > 0
        slot_count = int(nesting.slot.max(initial=0)) + 1
        return {
            "term_signature": terms.signature[chosen].astype(np.int32),
            "term_step": np.argsort(nesting.extension)[term_extension].astype(np.int32),
            "term_weight": terms.weight[chosen],
            **{name: getattr(nesting, name) for name in ("source", "slot", "edges", "added")},
            "ratio": domain / members.sum(axis=1),
            "lengths": lengths,
            "first_place": np.cumsum(lengths) - lengths,
            "inside": np.concatenate(inside).view("<u4"),
            "present": present,
            "mass": np.zeros(len(members)),
            "mass_slope": np.zeros(len(members)),
            "slots": aligned_zeros(slot_count),
            "terms": int(chosen.sum()),
            "steps": len(members),
            "slot_count": slot_count,
        }
