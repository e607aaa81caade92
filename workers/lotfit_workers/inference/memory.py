"""Refuse work that would not fit into memory, before any of it is done."""

import psutil

from lotfit.errors import InputError
from lotfit.specs.environment import Environment

_GIB = 2**30


def require_memory(needed: float, work: str, remedy: str) -> None:
    """`work` is the subject of a sentence, and `remedy` a sentence without its full stop."""
    allowed = Environment.read().worker_memory_gib * _GIB
    present = psutil.virtual_memory().total
    if needed > min(allowed, present):
        limit = "a worker process may use" if allowed < present else "the worker's machine has"
        raise InputError(
            f"{work} would need about {needed / _GIB:.3g} GiB of memory, and {limit} "
            f"{min(allowed, present) / _GIB:.3g} GiB. {remedy}. Or, on a machine with enough memory, "
            "restart the worker with a higher LOTFIT_WORKER_MEMORY_GIB."
        )
