"""Decide whether a fit's chains are to go on, and how."""

import math
from collections.abc import Sequence

from lotfit.errors import InputError
from lotfit.query.warnings import Convergence, lack_of_convergence
from lotfit.specs.fit import Sampling

# After divergences the chains start again with shorter steps, by aiming at the next of these.
_TARGET_ACCEPTS = 0.95, 0.99
_GROWTH = 1.5


def next_sampling(
    sampling: Sampling, estimates: Sequence[Convergence], divergences: int, storable: int
) -> Sampling | None:
    """Return None if the draws are to be reported. Raise an error if the chains must not go on."""
    if sampling.max_draws is None:
        return None
    if divergences and (higher := [target for target in _TARGET_ACCEPTS if target > sampling.target_accept]):
        return sampling.model_copy(update={"target_accept": higher[0]})
    if not (faults := lack_of_convergence(estimates)):
        return None
    if sampling.draws < (limit := min(sampling.max_draws, storable)):
        return sampling.model_copy(update={"draws": min(math.ceil(_GROWTH * sampling.draws), limit)})
    remedy = (
        "The chains are kept, and `lotfit extend` goes on with them."
        if limit < storable
        else "A fit can store no more, so try the other --sampler or a simpler model."
    )
    raise InputError(
        f"The chains did not converge in {sampling.draws:,} draws each. {' '.join(faults)} {remedy}"
    )
