"""The number store, which holds the values of the search kernel's numeric expressions.

Such a value is a function of x, with a whole number or UNDEFINED for each x in the domain. Each distinct
function is stored once, and is referred to by its row. Applying a primitive to two rows is then nearly always
one look-up in a table of past results. The kernel knows no arithmetic: it asks the grammar's own primitives
about each pair of numbers that it has not met, and remembers the answer.

`width` is a tuple whose length is the number of 64-bit words in an extension. Only its length matters: it is
a tuple so that Numba knows that number at compile time.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy import uint64

from lotfit.model.extensions import word_count
from lotfit_workers.kernels.compiling import call_back, inlined, kernel, lowest_one, pointers, subroutine

UNDEFINED = -(2**31)
_ROW_BITS = 20
_MEMO_BITS = 18
# Half of the hash table stays empty.
MOST_ROWS = 2 ** (_ROW_BITS - 1)

# The bit sets kept for each row's function f. DEFINED, TRUE and INSIDE hold the x at which f(x) is defined,
# is true, and lies in the domain. IMAGE holds the numbers of the domain that f reaches. MOVED holds the x in
# INSIDE for which f(x) is not x. MASKS is the number of bit sets.
DEFINED, TRUE, INSIDE, IMAGE, MOVED, MASKS = range(6)
ONE = uint64(1)


class NumberStore(NamedTuple):
    values: np.ndarray  # (rows, domain), meaningful only where defined
    first: np.ndarray  # the value at x = 1
    masks: np.ndarray  # (rows, MASKS, words)
    by_content: np.ndarray  # a hash table that finds a row by its values
    memo: np.ndarray  # a cache from (primitive, row, row) to the result's row
    results: np.ndarray  # a hash table of pairs: two numbers, and a primitive with its result for them
    used: np.ndarray  # the rows in use, and the results
    row_limit: int
    domain: int
    result_mask: int
    callback: int

    @classmethod
    def allocate(cls, domain: int, ceiling: int, rows: int, reserved: int, callback: int) -> Self:
        """Allocate an empty store, with `reserved` rows to spare beyond `row_limit`.

        The search kernel returns once `row_limit` is passed, so that its caller can empty the store. The
        spare rows let it finish the tree that it is evaluating.
        """
        row_limit = reserved + rows
        rows = row_limit + reserved
        results = 1 << min(max((16 * ceiling**2).bit_length(), 18), 24)
        return cls(
            np.zeros((rows, domain), np.int32),
            np.zeros(rows, np.int32),
            np.zeros((rows, MASKS, word_count(domain)), uint64),
            np.full(1 << _ROW_BITS, -1, np.int32),
            np.zeros(1 << _MEMO_BITS, uint64),
            np.zeros((results, 2), np.int64),
            np.zeros(2, np.int64),
            row_limit,
            domain,
            results - 1,
            callback,
        )

    def empty(self) -> None:
        self.by_content.fill(-1)
        self.memo.fill(0)
        self.used[0] = 0
        if 2 * self.used[1] >= self.result_mask:
            self.results.fill(0)
            self.used[1] = 0


@inlined
def mix(state: Any) -> Any:
    """The SplitMix64 finaliser."""
    state = (state ^ (state >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> uint64(27))) * uint64(0x94D049BB133111EB)
    return state ^ (state >> uint64(31))


@inlined
def mask_at(row: int, mask: int, width: tuple) -> int:
    return (row * MASKS + mask) * len(width)


@inlined
def has_bit(words: Any, start: int, place: int) -> Any:
    return (words[start + (place >> 6)] >> uint64(place & 63)) & ONE


@inlined
def _begin_row(numbers: Any, width: tuple) -> int:
    row = numbers.used[0]
    for offset in range(MASKS * len(width)):
        numbers.masks[mask_at(row, 0, width) + offset] = 0
    return row


@inlined
def _put(numbers: Any, row: int, place: int, value: int, width: tuple) -> Any:
    """Set a row's value at x = place + 1, and return that value's contribution to the row's hash."""
    if value == UNDEFINED:
        return uint64(0)
    numbers.values[row * numbers.domain + place] = value
    numbers.masks[mask_at(row, DEFINED, width) + (place >> 6)] |= ONE << uint64(place & 63)
    return mix(uint64(value * 1024 + place + 1))


@inlined
def _value(numbers: Any, row: int, place: int, width: tuple) -> int:
    defined = has_bit(numbers.masks, mask_at(row, DEFINED, width), place)
    return numbers.values[row * numbers.domain + place] if defined else UNDEFINED


@subroutine
def _finish_row(numbers: Any, row: int, digest: Any, width: tuple) -> Any:
    """Return the existing row with the same values, or else add this row to the store and return it."""
    slot = np.int64(digest >> uint64(64 - _ROW_BITS))
    while numbers.by_content[slot] >= 0:
        other = np.int64(numbers.by_content[slot])
        same = True
        for word in range(len(width)):
            bits = numbers.masks[mask_at(row, DEFINED, width) + word]
            same &= bits == numbers.masks[mask_at(other, DEFINED, width) + word]
            while same and bits:
                place = 64 * word + lowest_one(bits)
                same = (
                    numbers.values[row * numbers.domain + place]
                    == numbers.values[other * numbers.domain + place]
                )
                bits &= bits - ONE
        if same:
            return other
        slot = (slot + 1) & ((1 << _ROW_BITS) - 1)
    numbers.by_content[slot] = row
    numbers.used[0] += 1
    numbers.first[row] = _value(numbers, row, 0, width)
    for place in range(numbers.domain):
        value = _value(numbers, row, place, width)
        bit = ONE << uint64(place & 63)
        if value != 0 and value != UNDEFINED:
            numbers.masks[mask_at(row, TRUE, width) + (place >> 6)] |= bit
        if 1 <= value <= numbers.domain:
            numbers.masks[mask_at(row, INSIDE, width) + (place >> 6)] |= bit
            numbers.masks[mask_at(row, IMAGE, width) + ((value - 1) >> 6)] |= ONE << uint64((value - 1) & 63)
            if value != place + 1:
                numbers.masks[mask_at(row, MOVED, width) + (place >> 6)] |= bit
    return row


@kernel
def add_constant(arrays: NumberStore, values: np.ndarray, width: tuple) -> int:
    numbers = pointers(arrays)
    row = _begin_row(numbers, width)
    digest = uint64(0)
    for place in range(numbers.domain):
        digest += _put(numbers, row, place, values[place], width)
    return _finish_row(numbers, row, digest, width)


@subroutine
def membership(numbers: Any, a: int, sets: Any, start: int, width: tuple) -> int:
    row = _begin_row(numbers, width)
    digest = uint64(0)
    for place in range(numbers.domain):
        value = _value(numbers, a, place, width)
        if value != UNDEFINED:
            inside = np.int64(has_bit(sets, start, value - 1)) if 1 <= value <= numbers.domain else 0
            digest += _put(numbers, row, place, inside, width)
    return _finish_row(numbers, row, digest, width)


@inlined
def _result(numbers: Any, op: int, a: int, b: int) -> int:
    key = a << 32 | b & 0xFFFFFFFF
    slot = np.int64(mix(uint64(key + (op << 20))) >> uint64(1)) & numbers.result_mask
    while numbers.results[2 * slot + 1]:
        if numbers.results[2 * slot] == key and numbers.results[2 * slot + 1] & 255 == op:
            return numbers.results[2 * slot + 1] >> 8
        slot = (slot + 1) & numbers.result_mask
    value = call_back(numbers.callback, op, a, b)
    if 2 * numbers.used[1] < numbers.result_mask:
        numbers.results[2 * slot] = key
        numbers.results[2 * slot + 1] = value << 8 | op
        numbers.used[1] += 1
    return value


@subroutine
def _compute(numbers: Any, op: int, is_lenient: int, a: int, b: int, width: tuple) -> int:
    row = _begin_row(numbers, width)
    digest = uint64(0)
    for word in range(len(width)):
        bits = (
            numbers.masks[mask_at(a, DEFINED, width) + word]
            & numbers.masks[mask_at(b, DEFINED, width) + word]
        )
        if is_lenient:
            bits = ~uint64(0) >> uint64(max(0, 64 * (word + 1) - numbers.domain))
        while bits:
            place = 64 * word + lowest_one(bits)
            first = np.int64(_value(numbers, a, place, width))
            value = _result(numbers, op, first, np.int64(_value(numbers, b, place, width)))
            digest += _put(numbers, row, place, value, width)
            bits &= bits - ONE
    return _finish_row(numbers, row, digest, width)


@inlined
def apply_number(numbers: Any, op: int, is_lenient: int, a: int, b: int, width: tuple) -> Any:
    """Apply a primitive to two rows. Unless it is lenient, it is undefined wherever either is."""
    # The memo keeps two entries for each hash, the more recently used first. Scrambling the key is a
    # bijection, so an entry's slot and tag together identify its key exactly.
    key = uint64(((op << _ROW_BITS | a) << _ROW_BITS) | b)
    scrambled = (key * uint64(0x9E3779B97F4B)) & uint64(2**48 - 1)
    slot = np.int64(scrambled >> uint64(48 - _MEMO_BITS)) & ~1
    tag = (scrambled & uint64(2**40 - 1)) | uint64(2**40)
    newer = numbers.memo[slot]
    older = numbers.memo[slot + 1]
    if newer >> uint64(_ROW_BITS) == tag:
        return np.int64(newer) & ((1 << _ROW_BITS) - 1)
    if older >> uint64(_ROW_BITS) != tag:
        older = tag << uint64(_ROW_BITS) | uint64(_compute(numbers, op, is_lenient, a, b, width))
    numbers.memo[slot] = older
    numbers.memo[slot + 1] = newer
    return np.int64(older) & ((1 << _ROW_BITS) - 1)
