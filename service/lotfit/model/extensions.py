"""The two forms of an extension: a row of booleans, its *members*, and those packed into 64-bit *words*."""

from collections.abc import Iterator
from functools import cache

import numpy as np

_BLOCK_ELEMENTS = 8_000_000


def member_blocks(members: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield the rows of `members` as floats, a block at a time. All at once they could take gigabytes."""
    step = _BLOCK_ELEMENTS // members.shape[1]
    for first in range(0, len(members), step):
        yield slice(first, first + step), members[first : first + step].astype(float, copy=False)


def mass_on_members(mass: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Turn a mass of shape (stimuli, extensions) into that on each column of `members`."""
    summed = np.zeros((len(mass), members.shape[1]))
    for extensions, block in member_blocks(members):
        summed += mass[:, extensions] @ block
    return summed


def word_count(domain: int) -> int:
    return (domain + 63) // 64


def words_from_members(members: np.ndarray) -> np.ndarray:
    """Pack the last axis."""
    padded = np.zeros((*members.shape[:-1], 64 * word_count(members.shape[-1])), bool)
    padded[..., : members.shape[-1]] = members
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def members_from_words(words: np.ndarray, domain: int) -> np.ndarray:
    """Unpack the last axis."""
    octets = np.ascontiguousarray(words, dtype="<u8").view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=domain, bitorder="little").view(bool)


@cache
def sets_up_to(domain: int) -> np.ndarray:
    """Return the words of the sets 1..n, for n from 0 to domain + 1."""
    return words_from_members(np.tri(domain + 2, domain, -1, bool))
