"""Numba's compilation options for the kernels, and intrinsics for instructions that Numba does not expose."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite import binding, ir
from numba import extending, types
from numba.core import codegen


def _cache_folder() -> str:
    """Name the cache after all that the machine code depends on. All compiled source is in this package.

    Numba notices a change to a kernel's own file, but not to the files that it calls into. And machines that
    share a home folder would overwrite one another's entries.
    """
    texts = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    processor = [binding.get_process_triple(), binding.get_host_cpu_name(), codegen.get_host_cpu_features()]
    pretended = [os.environ.get(name) for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")]
    texts.append(repr([numba.__version__, binding.llvm_version_info, processor, pretended]).encode())
    base = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("lotfit") / "numba"
    return str(Path(base) / hashlib.sha256(b"".join(texts)).hexdigest()[:16])


numba.config.CACHE_DIR = _cache_folder()  # type: ignore[attr-defined]

# Kernels allocate nothing, so they need no reference counting. They release the GIL so that the worker's
# heartbeat thread can run.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_INTERNAL: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

kernel: Any = numba.njit(cache=True, **_OPTIONS)
subroutine: Any = numba.njit(**_INTERNAL)
inlined: Any = numba.njit(forceinline=True, **_INTERNAL)
intrinsic: Any = extending.intrinsic


@intrinsic
def pointer(_: Any, array: Any) -> Any:
    """Return a flat pointer to a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return (types.CPointer(array.dtype)(array), generate) if array.layout == "C" else None


@intrinsic
def pointers(_: Any, record: Any) -> Any:
    """Replace each array in a named tuple by a flat pointer, whose indexing has no negative-index check."""
    fields = [types.CPointer(field.dtype) if isinstance(field, types.Array) else field for field in record]
    result = types.BaseTuple.from_types(fields, record.instance_class)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        values = [builder.extract_value(arguments[0], index) for index in range(len(record))]
        for index, field in enumerate(record):
            if isinstance(field, types.Array):
                values[index] = context.make_array(field)(context, builder, values[index]).data
        return context.make_tuple(builder, result, values)

    return result(record), generate


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_one(_: Any, word: Any) -> Any:
    """Return the position of the lowest set bit of a word that is not zero."""
    never_zero = ir.Constant(ir.IntType(1), 1)
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.cttz(arguments[0], never_zero)


@intrinsic
def call_back(_: Any, address: Any, first: Any, second: Any, third: Any) -> Any:
    """Call the C function of three 64-bit integers that lies at an address."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 3)
        return builder.call(builder.inttoptr(arguments[0], function.as_pointer()), arguments[1:])

    return types.int64(*[types.int64] * 4), generate


COPIED = 32


@intrinsic
def copy_block(_: Any, words: Any, source: Any, target: Any) -> Any:
    """Copy COPIED 64-bit words within an array, with no loop and so no branch to mispredict."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        block = ir.VectorType(ir.IntType(64), COPIED).as_pointer()
        origin, destination = (
            builder.bitcast(builder.gep(arguments[0], [at]), block) for at in arguments[1:]
        )
        builder.store(builder.load(origin, align=8), destination, align=8)
        return context.get_dummy_value()

    return types.none(words, types.int64, types.int64), generate


@intrinsic
def pick(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Return `if_true if condition else if_false` without a branch, for hard-to-predict conditions."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate
