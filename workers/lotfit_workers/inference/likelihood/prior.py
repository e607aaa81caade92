"""A space's terms, laid out for the kernel that weighs them."""

import numpy as np

from lotfit.model.space.hypotheses import Terms
from lotfit_workers.kernels.prior import PriorArrays


def lay_out_prior(terms: Terms, chosen: np.ndarray, extensions: np.ndarray) -> PriorArrays:
    """Sum the `chosen` terms into a mass for each of `extensions`, in that order."""
    signatures, (signature, rule) = len(terms.counts), np.nonzero(terms.counts)
    repeats, row = terms.counts[signature, rule], np.zeros(len(terms.members), np.int32)
    row[extensions] = np.arange(len(extensions))
    return PriorArrays(
        factor_edges=np.searchsorted(np.repeat(signature, repeats), np.arange(signatures + 1)),
        factor_rules=np.repeat(rule, repeats).astype(np.int16),
        term_signature=terms.signature[chosen].astype(np.int32),
        term_extension=row[terms.extension[chosen]],
        term_weight=terms.weight[chosen],
        factor=np.zeros(signatures),
        factor_slope=np.zeros(signatures),
        mass=np.zeros(len(extensions)),
        mass_slope=np.zeros(len(extensions)),
        signatures=signatures,
        terms=int(chosen.sum()),
        extensions=len(extensions),
    )
