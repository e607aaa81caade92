"""The probability of a sitting's answers, summed over the one hypothesis that they might have come from.

Extensions of one *kind* have equal posterior mass under any parameters. An *entry* stands for those of one
kind that make the same number of *misses* (yeses outside them) and of *false alarms* (noes inside them).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lotfit_workers.kernels.compiling import inlined, kernel, pointer, pointers
from lotfit_workers.kernels.lanes import LANES, at_least, load, spread, store, total

# A code of errors is misses * 2 ** ALARM_BITS + false alarms.
ALARM_BITS = 10
_ALARMS = 2**ALARM_BITS - 1
BUCKETS = 64
LEAST_SUM = 1e-300


class Entries(NamedTuple):
    """Sitting s has the entries edges[s]:edges[s + 1]. `alike` is the number of extensions in an entry."""

    edges: np.ndarray
    kind: np.ndarray
    errors: np.ndarray
    alike: np.ndarray


class Choosing(NamedTuple):
    """What `choose_entries` needs for some sittings of one stimulus. Each lane is a learner."""

    errors: np.ndarray  # (sittings, extensions)
    by_kind: np.ndarray  # kind k has the extensions by_kind[kind_edges[k]:kind_edges[k + 1]]
    kind_edges: np.ndarray
    weight: np.ndarray  # (kinds, lanes)
    miss_factor: np.ndarray  # (misses, lanes)
    alarm_factor: np.ndarray  # (false alarms, lanes)
    sums: np.ndarray  # (sittings, lanes): filled in with the sum over all entries
    # Scratch.
    entry_of_errors: np.ndarray
    share: np.ndarray
    buckets: np.ndarray
    sittings: int
    extensions: int
    kinds: int


@kernel
def choose_entries(given: Choosing, tolerance: float, result: Entries) -> None:
    """Drop each sitting's least entries, while their mean share of its sum is at most `tolerance`."""
    arrays = pointers(given)
    out = pointers(result)
    first = 0
    for sitting in range(arrays.sittings):
        end = first
        for kind in range(arrays.kinds):
            begun = end
            for at in range(arrays.kind_edges[kind], arrays.kind_edges[kind + 1]):
                errors = arrays.errors[sitting * arrays.extensions + arrays.by_kind[at]]
                entry = arrays.entry_of_errors[errors]
                if begun <= entry < end and out.errors[entry] == errors:
                    out.alike[entry] += 1
                else:
                    out.kind[end] = kind
                    out.errors[end] = errors
                    out.alike[end] = 1
                    arrays.entry_of_errors[errors] = end
                    end += 1
        whole = spread(0.0)
        for entry in range(first, end):
            whole = whole + _term(arrays, out, entry)
        store(arrays.sums, sitting, whole)
        scale = 1.0 / at_least(whole, LEAST_SUM)
        for bucket in range(BUCKETS):
            arrays.buckets[bucket] = 0.0
        for entry in range(first, end):
            arrays.share[entry - first] = share = total(_term(arrays, out, entry) * scale) / LANES
            arrays.buckets[_bucket(share)] += share
        dropped = 0.0
        cut = BUCKETS
        while cut > 1 and dropped + arrays.buckets[cut - 1] <= tolerance:
            cut -= 1
            dropped += arrays.buckets[cut]
        kept = first
        least = 2.0**-cut if cut < BUCKETS else 0.0
        for entry in range(first, end):
            if arrays.share[entry - first] >= least:
                out.kind[kept] = out.kind[entry]
                out.errors[kept] = out.errors[entry]
                out.alike[kept] = out.alike[entry]
                kept += 1
        out.edges[sitting + 1] = first = kept


@inlined
def _term(arrays: Any, entries: Any, entry: int) -> Any:
    errors = entries.errors[entry]
    factor = load(arrays.miss_factor, errors >> ALARM_BITS) * load(arrays.alarm_factor, errors & _ALARMS)
    return load(arrays.weight, entries.kind[entry]) * factor * float(entries.alike[entry])


@inlined
def _bucket(share: float) -> int:
    """Bucket b holds the shares from 2 ** -(b + 1) up to 2 ** -b, and the last one all that are smaller."""
    return max(-math.frexp(share)[1], 0) if share > 2.0**-BUCKETS else BUCKETS - 1


@kernel
def sum_entries(
    given: Entries,
    weight: np.ndarray,
    miss_factor: np.ndarray,
    alarm_factor: np.ndarray,
    counted: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    by_kind: np.ndarray,
) -> tuple[float, float]:
    """Write each sitting's sum of its entries' terms. `terms` is scratch for one sitting.

    Add each entry's share to `by_kind`, as often as its sitting is `counted`. Return the expected misses and
    false alarms, counted likewise.
    """
    entries = pointers(given)
    weights, missing, alarming = pointer(weight), pointer(miss_factor), pointer(alarm_factor)
    own, out = pointer(terms), pointer(by_kind)
    misses = alarms = 0.0
    for sitting in range(len(sums)):
        first, end = entries.edges[sitting], entries.edges[sitting + 1]
        whole = 0.0
        for entry in range(first, end):
            errors = entries.errors[entry]
            factor = missing[errors >> ALARM_BITS] * alarming[errors & _ALARMS]
            own[entry - first] = term = weights[entries.kind[entry]] * entries.alike[entry] * factor
            whole += term
        sums[sitting] = whole = max(whole, LEAST_SUM)
        scale = counted[sitting] / whole
        for entry in range(first, end if scale else first):
            share = own[entry - first] * scale
            out[entries.kind[entry]] += share
            misses += share * (entries.errors[entry] >> ALARM_BITS)
            alarms += share * (entries.errors[entry] & _ALARMS)
    return misses, alarms
