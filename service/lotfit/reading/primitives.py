"""Load a researcher's primitives, and call them with care, in that researcher's own process only."""

import contextlib
import ctypes
import inspect
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from lotfit.errors import GrammarError, InputError
from lotfit.model.grammar import Grammar
from lotfit.model.grammar.texts import rebuilt
from lotfit.model.language.arithmetic import MAX_BITS, MAX_ITEMS
from lotfit.model.language.calls import Calls
from lotfit.model.values import Record, Value, written, written_call

# A file with this ending holds calls that were recorded, as in a bundle, and is read as data.
RECORDED_SUFFIX = ".json"
MAX_SECONDS = 10
MAX_CALLS = 2_000_000
# So many of a function's first calls are made twice, and after that one in so many.
_FIRST_REPEATED = 200
_REPEATED = 16

Function = Callable[..., Any]
# A Python file, a module, functions in a list or by name, or else calls that were recorded.
PrimitiveSource = (
    str | os.PathLike[str] | ModuleType | Function | Iterable[Function] | Mapping[str, Function] | Calls
)


def load_primitives(source: PrimitiveSource | None) -> Calls | None:
    if source is None or isinstance(source, Calls):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        text = _read(path)
        if path.suffix == RECORDED_SUFFIX:
            return _recorded(path, text)
        return LiveCalls(path.name, text, _public(_run(path, text)))
    if isinstance(source, ModuleType):
        return LiveCalls(f"{source.__name__}.py", _text_of(source), _public(source))
    listed: Any = source if isinstance(source, Iterable) else [source]
    functions = (
        dict(listed)
        if isinstance(listed, Mapping)
        else {getattr(function, "__name__", ""): function for function in listed}
    )
    if not all(callable(function) and str(name).isidentifier() for name, function in functions.items()):
        raise GrammarError(
            "primitives are a Python file, a list of named functions, or a dictionary of functions by name."
        )
    return LiveCalls("primitives.py", "\n\n".join(map(_text_of, functions.values())), functions)


def with_primitives(grammar: Grammar, source: PrimitiveSource | None, fit: str) -> Grammar:
    """Give a stored fit's grammar its functions again, so that it can take new inputs."""
    if not (calls := load_primitives(source)):
        return grammar
    if not (grammar.calls and isinstance(calls, LiveCalls)):
        raise InputError(f"{fit!r} was fitted without primitives, so leave out --primitives.")
    calls.check_against(grammar.calls)
    return rebuilt(grammar, calls=calls)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GrammarError(f"The primitives {os.fspath(path)!r} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise GrammarError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None


def _recorded(path: Path, text: str) -> Calls:
    try:
        calls = Calls.of_json(text)
        for results in calls.results.values():
            results.update({arguments: _stored(result) for arguments, result in results.items()})
        if not isinstance(calls.file, str) or not isinstance(calls.text, str):
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise GrammarError(f"{path.name} does not hold recorded calls of primitives.") from None
    return calls


def _run(path: Path, text: str) -> ModuleType:
    """Python's own import could run a cached copy of a file that has just been edited."""
    module = ModuleType("lotfit_primitives")
    sys.modules[module.__name__] = module
    module.__file__ = str(path)
    # As in a script, the file can import its neighbours.
    sys.path.insert(0, str(path.resolve().parent))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(text, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        lines = [
            line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_globals is vars(module)
        ]
        place = f"{path.name}, line {lines[-1]}," if lines else path.name
        raise GrammarError(f"{place} cannot be run: {_described(error)}.") from None
    finally:
        del sys.path[0]
    return module


def _public(module: ModuleType) -> dict[str, Function]:
    members = vars(module).items()
    return {
        name: member
        for name, member in members
        if name[0] != "_" and callable(member) and not inspect.isclass(member)
    }


def _text_of(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        return ""


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ").rstrip(".")


def _shown(result: Any) -> str:
    try:
        return repr(result)[:60]
    except Exception:
        return "a huge number" if isinstance(result, int) else f"a {type(result).__name__}"


def _stored(result: Any, depth: int = 0) -> Value:
    """Raise a ValueError if the result is not one that lotfit can store."""
    if isinstance(result, np.ndarray | np.generic):
        result = result.tolist()
    if result is None and not depth:
        return None
    if (
        isinstance(result, str)
        and len(result) <= MAX_ITEMS
        and result.replace("\t", "").replace("\n", "").isprintable()
    ):
        return str(result)
    is_whole = (
        isinstance(result, Integral)
        or isinstance(result, Real)
        and abs(float(result)) <= 2**53
        and result % 1 == 0
    )
    if is_whole and int(result).bit_length() <= MAX_BITS:
        return int(result)
    if isinstance(result, list | tuple | range) and len(result) <= MAX_ITEMS and depth < 10:
        return tuple(_stored(item, depth + 1) for item in result)
    if isinstance(result, dict) and all(isinstance(name, str) for name in result) and depth < 10:
        return (
            result
            if isinstance(result, Record)
            else Record({name: _stored(result[name], depth + 1) for name in sorted(result)})
        )
    raise ValueError


class LiveCalls(Calls):
    def __init__(self, file: str, text: str, functions: Mapping[str, Function]) -> None:
        super().__init__(file, text, {name: {} for name in functions})
        self._functions = functions
        # The arguments of the call that is under way, and when it began.
        self._current: tuple[tuple, float] = (), 0.0

    def call(self, name: str, calls: list[tuple]) -> list[Value]:
        if sum(map(len, self.results.values())) + len(calls) > MAX_CALLS:
            raise GrammarError(f"the primitives would be called over {MAX_CALLS:,} times; lower max_nodes")
        first = len(self.results[name])
        repeated = [
            at for at in reversed(range(len(calls))) if first + at < _FIRST_REPEATED or not at % _REPEATED
        ]
        results = self._watched(name, [*calls, *(calls[at] for at in repeated)])
        for at, again in zip(repeated, results[len(calls) :], strict=True):
            if again != results[at]:
                raise GrammarError(
                    f"{written_call(name, calls[at])} gave {written(results[at])[:60]} and then "
                    f"{written(again)[:60]}, but a primitive must always give the same for the same arguments"
                )
        return results[: len(calls)]

    def check_against(self, recorded: Calls) -> None:
        """Refuse functions other than those that a fit was made with."""
        if self.sha256 != recorded.sha256 or self.results.keys() != recorded.results.keys():
            raise GrammarError(
                f"{self.file} is not the file {recorded.file} that the fit was made with, "
                "or has been edited since."
            )
        for name, results in recorded.results.items():
            calls = list(results)[:: len(results) // _FIRST_REPEATED + 1]
            for arguments, result in zip(calls, self._watched(name, calls), strict=True):
                if result != results[arguments]:
                    raise GrammarError(
                        f"{written_call(name, arguments)} no longer gives what it gave for the fit."
                    )
            self.results[name] |= results

    def _watched(self, name: str, calls: list[tuple]) -> list[Value]:
        """Make the calls in another thread, so that this one can give up on a call that never returns."""
        results: list[Value] = []
        failures: list[str] = []
        self._current = (), time.monotonic()
        thread = threading.Thread(target=self._make, args=(name, calls, results, failures), daemon=True)
        with contextlib.redirect_stdout(sys.stderr):
            thread.start()
            try:
                while thread.is_alive() and time.monotonic() < self._current[1] + MAX_SECONDS:
                    thread.join(0.2)
            finally:
                if is_stuck := thread.is_alive():
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(
                        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
                    )
        if is_stuck or failures:
            fault = f"did not return within {MAX_SECONDS} seconds" if is_stuck else failures[0]
            raise GrammarError(f"{written_call(name, self._current[0])} {fault}")
        return results

    def _make(self, name: str, calls: list[tuple], results: list[Value], failures: list[str]) -> None:
        function = self._functions[name]
        for arguments in calls:
            self._current = arguments, time.monotonic()
            try:
                result = function(*arguments)
            except BaseException as error:
                return failures.append(f"raised {_described(error)}; where it has no value, return None")
            try:
                results.append(_stored(result))
            except Exception:
                return failures.append(
                    f"gave {_shown(result)}, but may give only None, a whole number, text, "
                    f"or a list of up to {MAX_ITEMS:,} of those, or a dictionary of them"
                )
        return None
