import pytest
import typer

from lotfit import InputError
from lotfit.cli.app import app
from lotfit.cli.repeats import refuse_repeats


def single_options(command, words=()):
    for name, below in getattr(command, "commands", {}).items():
        yield from single_options(below, (*words, name))
    for option in command.params:
        if option.param_type_name == "option" and not option.multiple and not option.is_flag:
            yield words, option.opts[0]


def test_every_option_with_one_value_refuses_two(offline_cli, monkeypatch):
    command = typer.main.get_command(app)
    monkeypatch.setattr(typer.main, "get_command", lambda _: command)
    options = list(single_options(command))
    assert {(("fit",), "--alpha"), (("grammar", "sample"), "--seed")} <= set(options)
    for words, flag in options:
        refusal = offline_cli(*words, "name", flag, "1", f"{flag}=2").refusal
        assert f"takes one {flag}, but is given '1' and '2'" in refusal


@pytest.mark.parametrize("arguments", [("--seed", "1", "--seed", "1"), ("--json", "--seed", "1")])
def test_saying_the_same_twice_is_no_mistake(offline_cli, arguments):
    once = offline_cli("grammar", "sample", "mixture", "--seed", "1", "--json").json
    assert offline_cli("grammar", "sample", "mixture", *arguments, "--json").json == once


def test_a_flag_and_its_opposite_are_refused():
    small = typer.Typer(add_completion=False)

    @small.command()
    def run(refine: bool = True):
        pass

    command = typer.main.get_command(small)
    with pytest.raises(InputError, match="--refine and --no-refine are both given"):
        refuse_repeats(typer.Context(command), command, ["--no-refine", "--refine"])
