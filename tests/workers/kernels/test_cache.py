"""Compiled code is never reused once anything that it depends on has changed."""

import importlib
import inspect
import pkgutil
import shutil
from pathlib import Path

import numba
import pytest
from numba.core.dispatcher import Dispatcher

import lotfit_workers
from lotfit_workers.kernels import compiling

KERNELS = Path(compiling.__file__).parent


def test_all_compiled_code_and_all_that_it_uses_is_in_the_hashed_package():
    names = [found.name for found in pkgutil.walk_packages(lotfit_workers.__path__, "lotfit_workers.")]
    things = [thing for name in names for thing in vars(importlib.import_module(name)).values()]
    compiled = {thing.py_func for thing in things if isinstance(thing, Dispatcher)}
    assert len(compiled) > 30
    for function in compiled:
        assert Path(inspect.getfile(function)).is_relative_to(KERNELS)
        for used in inspect.getclosurevars(function).globals.values():
            source = used.__name__ if inspect.ismodule(used) else getattr(used, "__module__", "")
            assert not source.startswith("lotfit") or source.startswith("lotfit_workers.kernels"), used


def test_a_change_to_any_source_changes_the_cache(tmp_path, monkeypatch):
    copy = shutil.copytree(KERNELS, tmp_path / "kernels")
    monkeypatch.setattr(compiling, "__file__", str(copy / "compiling.py"))
    folders, sources = {compiling._cache_folder()}, list(copy.rglob("*.py"))
    for source in sources:
        source.write_text(source.read_text() + "#")
        folders.add(compiling._cache_folder())
    assert len(folders) == len(sources) + 1 and copy / "numbers/program.py" in sources


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (numba, "__version__", "0.1"),
        (compiling.binding, "get_host_cpu_name", lambda: "another"),
        (compiling.codegen, "get_host_cpu_features", lambda: "+mmx"),
    ],
)
def test_another_numba_or_processor_has_another_cache(monkeypatch, owner, name, value):
    usual = compiling._cache_folder()
    monkeypatch.setattr(owner, name, value)
    assert compiling._cache_folder() != usual
