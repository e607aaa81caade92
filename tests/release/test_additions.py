"""The comparison with the release catches each kind of break, and accepts additions."""

from typing import Annotated

import pandas as pd
import pytest
import typer

from tests.release.additions import assert_only_additions, breaks, names
from tests.release.interface import columns, commands, json_keys, public_class, signature


def test_names():
    then = {"names": names(["Fit", "Lab"])}
    assert_only_additions(then, {"names": names(["Fit", "Job", "Lab"]), "more": 1})
    with pytest.raises(AssertionError, match="names > Fit is gone"):
        assert_only_additions(then, {"names": names(["Lab"])})


def test_members_and_bases():
    then = public_class(type("Fit", (), {"wait": lambda self: 0, "state": property()}))
    now = public_class(type("Fit", (), {"plot": lambda self: 0, "state": lambda self: 0}))
    assert breaks(then, now) == ["methods > wait is gone", "properties > state is gone"]
    error, plainer = (public_class(type("Error", (base,), {})) for base in (ValueError, Exception))
    assert breaks(error, plainer) == ["bases > ValueError is gone"]
    assert breaks(plainer, error) == []


@pytest.mark.parametrize(
    ("function", "broken"),
    [
        (lambda data, top=10, *, seed=0, name=None, **settings: 0, []),
        (lambda data, top=10, more=1, *, name=None, new=2, seed=0, **options: 0, []),
        (lambda data=None, top=10, *, seed=0, name=None, **settings: 0, []),
        (lambda data, top, *, seed=0, name=None, **settings: 0, ["top was", "required was"]),
        (lambda data, top=10, *, name=None, **settings: 0, ["seed is gone"]),
        (lambda data, top=5, *, seed=0, name=None, **settings: 0, ["top was"]),
        (lambda data, more=1, top=10, *, seed=0, name=None, **settings: 0, ["top was"]),
        (lambda data, *, top=10, seed=0, name=None, **settings: 0, ["top was"]),
        (lambda data, top=10, *, seed=0, name=None, new, **settings: 0, ["required was"]),
        (lambda data, top=10, *, seed=0, name=None: 0, ["** is gone"]),
    ],
)
def test_signatures(function, broken):
    found = breaks(signature(lambda data, top=10, *, seed=0, name=None, **settings: 0), signature(function))
    assert len(found) == len(broken)
    assert all(part in each for part, each in zip(broken, found, strict=True))


def test_flags():
    def released(data: str, top: int = 10, rule: list[str] | None = None): ...
    def added(data: str, new: int = 1, top: int = 10, rule: list[str] | None = None): ...
    def removed(data: str, rule: list[str] | None = None): ...
    def other_default(data: str, top: int = 5, rule: list[str] | None = None): ...
    def only_once(data: str, top: int = 10, rule: str | None = None): ...
    def demanding(
        data: str, new: Annotated[int, typer.Option()], top: int = 10, rule: list[str] | None = None
    ): ...

    def describe(function):
        app = typer.Typer(add_completion=False)
        app.command()(function)
        return commands(app)["lotfit"]

    then = describe(released)
    assert breaks(then, describe(added)) == []
    assert breaks(then, describe(removed)) == ["flags > --top is gone"]
    assert breaks(then, describe(other_default)) == ["flags > --top > default was 10, and is 5"]
    assert breaks(then, describe(only_once)) == ["flags > --rule > repeatable is gone"]
    assert breaks(then, describe(demanding)) == ["required was 'argument 1', and is '--new, argument 1'"]


def test_nested_json_keys():
    then = json_keys({"fits": [{"mean": 0.1, "sd": None}]})
    assert breaks(then, json_keys({"new": 1, "fits": [{"q05": 0, "sd": 0.3, "mean": 0.2}]})) == []
    assert breaks(then, json_keys({"fits": [{"mean": 0.1}], "sd": 0.3})) == [".fits[].sd is gone"]


def test_columns_of_a_frame():
    then = columns(pd.DataFrame(columns=["rule", "mean"]))
    assert breaks(then, columns(pd.DataFrame(columns=["rule", "new", "mean"]))) == []
    assert breaks(then, columns(pd.DataFrame(columns=["rule"]))) == ["mean is gone"]


def test_columns_of_a_view_keep_their_place_and_type():
    then = ["fit text", "mean real"]
    assert breaks(then, [*then, "new text"]) == []
    assert breaks(then, ["fit text"]) == ["1 is gone"]
    assert breaks(then, ["fit text", "new text", "mean real"]) == ["1 was 'mean real', and is 'new text'"]
    assert breaks(then, ["fit text", "mean text"]) == ["1 was 'mean real', and is 'mean text'"]


def test_numbers():
    assert breaks({"alpha": 0.3}, {"alpha": 0.1 + 0.2}) == []
    assert breaks({"alpha": 0.9}, {"alpha": 0.900001}) == ["alpha was 0.9, and is 0.900001"]
    assert breaks({"refine": False}, {"refine": 0}) == ["refine was False, and is 0"]
