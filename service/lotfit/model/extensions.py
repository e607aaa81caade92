"""The three forms of an extension.

As an integer, bit n - 1 stands for the nth thing, such as the number n. As words, that integer is split into
64-bit pieces, lowest first. As members, it is a row of booleans over 1..domain.
"""

from collections.abc import Iterator, Sequence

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


def bits_from_members(members: np.ndarray) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")


def members_from_bits(bits: int, domain: int) -> np.ndarray:
    return members_from_words(words_from_bits([bits], domain), domain)[0]


def numbers_from_bits(bits: int) -> list[int]:
    return [place + 1 for place in range(bits.bit_length()) if bits >> place & 1]


def words_from_bits(extensions: Sequence[int], domain: int) -> np.ndarray:
    """Return an array of shape (extensions, words)."""
    width = word_count(domain)
    packed = b"".join(bits.to_bytes(8 * width, "little") for bits in extensions)
    return np.frombuffer(packed, dtype="<u8").reshape(-1, width).copy()


def words_from_members(members: np.ndarray) -> np.ndarray:
    """Pack the last axis."""
    padded = np.zeros((*members.shape[:-1], 64 * word_count(members.shape[-1])), bool)
    padded[..., : members.shape[-1]] = members
    return np.packbits(padded, axis=-1, bitorder="little").view("<u8")


def members_from_words(words: np.ndarray, domain: int) -> np.ndarray:
    """Return booleans of shape (extensions, domain)."""
    octets = np.ascontiguousarray(words, dtype="<u8").view(np.uint8)
    return np.unpackbits(octets, axis=1, count=domain, bitorder="little").view(bool)


def describe_numbers(numbers: Sequence[int]) -> str:
    """Write ascending numbers with their runs shortened, as in '2, 4, 10..15'."""
    runs = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)
