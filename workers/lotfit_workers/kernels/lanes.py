"""A Numba SIMD type that holds one float for each of 32 stimuli.

Each of the 32 positions is a *lane*, and each group of 32 stimuli is a *block*. LLVM splits the type across
whatever vector registers the processor has. Numba's own vectoriser cannot keep a value in registers across
the iterations of an outer loop, which the likelihood needs.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from lotfit_workers.kernels.compiling import inlined, intrinsic

LANES = 32

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
_LN_2 = math.log(2)
# Adding this rounds a float to a whole number, which its lowest bits then hold.
_ROUNDER = 1.5 * 2**52


class _Lanes(types.Type):
    pass


lanes = _Lanes("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, front_type: Any) -> None:
        super().__init__(manager, front_type, _FLOATS)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return zeros of shape (*shape, LANES), aligned to 64 bytes so that no load straddles cache lines."""
    raw = np.zeros(math.prod(shape) * LANES + 8)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + len(raw) - 8].reshape(*shape, LANES)


def in_lanes(by_stimulus: np.ndarray) -> np.ndarray:
    """Turn shape (stimuli, ...) into (blocks, ..., lanes). The spare lanes of the last block hold zeros."""
    whole, left = divmod(len(by_stimulus), LANES)
    rest = by_stimulus.shape[1:]
    result = aligned_zeros(whole + bool(left), *rest)
    by_lane = result.transpose(0, -1, *range(1, 1 + len(rest)))
    by_lane[:whole] = by_stimulus[: whole * LANES].reshape(whole, LANES, *rest)
    by_lane[whole:, :left] = by_stimulus[whole * LANES :]
    return result


def from_lanes(array: np.ndarray, stimuli: int) -> np.ndarray:
    """Turn shape (blocks, rows, lanes) into (stimuli, rows)."""
    return array.transpose(0, 2, 1).reshape(len(array) * LANES, -1)[:stimuli]


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
    )


def _vector(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _row(builder: Any, pointer: Any, row: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [builder.mul(row, row.type(LANES))]), _FLOATS.as_pointer())


def _operand(kind: Any) -> Any:
    return kind if kind is lanes else types.float64


@intrinsic
def load(_: Any, pointer: Any, row: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.load(_row(builder, *arguments), align=8)

    return lanes(pointer, types.int64), generate


@intrinsic
def store(_: Any, pointer: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        builder.store(_vector(builder, arguments[2]), _row(builder, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, _operand(value)), generate


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """Return the float `value` in every lane."""
    return lanes(types.float64), lambda _, builder, __, arguments: _vector(builder, arguments[0])


@intrinsic
def choose(_: Any, mask: Any, where_set: Any, where_clear: Any) -> Any:
    """Return `where_set` in the lanes whose bit of the 32-bit `mask` is 1, and `where_clear` in the rest."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), LANES))
        return builder.select(bits, _vector(builder, arguments[1]), _vector(builder, arguments[2]))

    return lanes(types.uint32, _operand(where_set), _operand(where_clear)), generate


@intrinsic
def at_least(_: Any, values: Any, floor: Any) -> Any:
    """Return the larger of each value and `floor`. NaN stays NaN."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        floors = _vector(builder, arguments[1])
        return builder.select(builder.fcmp_ordered(">", floors, arguments[0]), floors, arguments[0])

    return lanes(lanes, types.float64), generate


@intrinsic
def total(_: Any, values: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            halves = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
            vector = builder.fadd(*halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(lanes), generate


@intrinsic
def split(_: Any, values: Any) -> Any:
    """Return (m, e) such that the positive `values` are m * 2 ** e, with m between sqrt(1/2) and sqrt(2)."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def each(integer: int) -> Any:
            return ir.Constant(_INTEGERS, [integer] * LANES)

        root_half, one, two_52 = np.array([0.5**0.5, 1.0, 2.0**52]).view(np.int64).tolist()
        shifted = builder.add(builder.bitcast(arguments[0], _INTEGERS), each(one - root_half))
        mantissa = builder.add(builder.and_(shifted, each(2**52 - 1)), each(root_half))
        biased = builder.bitcast(builder.or_(builder.lshr(shifted, each(52)), each(two_52)), _FLOATS)
        exponent = builder.fsub(biased, ir.Constant(_FLOATS, [2.0**52 + 1023] * LANES))
        return context.make_tuple(
            builder, signature.return_type, [builder.bitcast(mantissa, _FLOATS), exponent]
        )

    return types.UniTuple(lanes, 2)(lanes), generate


@intrinsic
def _doubled(_: Any, values: Any, times: Any) -> Any:
    """Return values * 2 ** k, given `times`, which holds the whole number k in its lowest bits."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits, counts = (builder.bitcast(argument, _INTEGERS) for argument in arguments)
        return builder.bitcast(
            builder.add(bits, builder.shl(counts, ir.Constant(_INTEGERS, [52] * LANES))), _FLOATS
        )

    return lanes(lanes, lanes), generate


def _define(function: Callable, instruction: str) -> None:
    @type_callable(function)
    def infer(_: Any) -> Callable:
        return lambda left, right: lanes(_operand(left), _operand(right)) if lanes in (left, right) else None

    @lower_builtin(function, lanes, lanes)
    @lower_builtin(function, lanes, types.float64)
    @lower_builtin(function, types.float64, lanes)
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(
            *(_vector(builder, argument) for argument in arguments), flags=["contract"]
        )


for _function, _instruction in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_function, _instruction)


@inlined
def _log_of_parts(ratio: Any, exponent: Any) -> Any:
    """Return log(m * 2 ** exponent), given `ratio`, which is r = (m - 1) / (m + 1).

    This sums the series for log(m) = 2 atanh(r). Since |r| < 0.172, the truncation error is below 1e-17.
    """
    square = ratio * ratio
    series = (((square * (2 / 21) + 2 / 19) * square + 2 / 17) * square + 2 / 15) * square + 2 / 13
    series = (
        (((series * square + 2 / 11) * square + 2 / 9) * square + 2 / 7) * square + 2 / 5
    ) * square + 2 / 3
    return (series * square + 2.0) * ratio + exponent * _LN_2


@inlined
def logs_and_reciprocal(first: Any, second: Any) -> tuple[Any, Any, Any]:
    """Return log(first), log(second) and 1 / (first * second), for the price of one division."""
    first_mantissa, first_exponent = split(first)
    second_mantissa, second_exponent = split(second)
    product = first * second
    below = (first_mantissa + 1.0) * (second_mantissa + 1.0)
    shared = 1.0 / (product * below)
    scale = shared * product
    first_log = _log_of_parts((first_mantissa - 1.0) * (second_mantissa + 1.0) * scale, first_exponent)
    second_log = _log_of_parts((second_mantissa - 1.0) * (first_mantissa + 1.0) * scale, second_exponent)
    return first_log, second_log, shared * below


@inlined
def exp(values: Any) -> Any:
    """Take values from -700 to 700. The relative error is below 1e-13."""
    rounded = values * (1 / _LN_2) + _ROUNDER
    rest = values - (rounded - _ROUNDER) * _LN_2
    series = (
        ((rest * (1 / 39916800) + 1 / 3628800) * rest + 1 / 362880) * rest + 1 / 40320
    ) * rest + 1 / 5040
    series = ((((series * rest + 1 / 720) * rest + 1 / 120) * rest + 1 / 24) * rest + 1 / 6) * rest + 1 / 2
    return _doubled((series * rest + 1.0) * rest + 1.0, rounded)
