"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lotfit.errors import InputError


def repeatable(flag: str, metavar: str, help: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{help} Repeatable.")


Json = Annotated[bool, Option("--json", help="Print JSON.")]
Wait = Annotated[bool, Option("--wait", help="Wait until it is done, and print its summary.")]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="A name of your choice for the job.")]
Seed = Annotated[int, Option(metavar="N", help="Random seed.")]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Also draw it, to a .pdf, .png or .svg file.")]

Files = Annotated[
    list[Path], Argument(metavar="FILE", help="CSV, TSV or JSON (also gzipped), or xlsx files.")
]
DatasetName = Annotated[str, Argument(metavar="DATASET", help="See `lotfit datasets`.")]
FitName = Annotated[str, Argument(metavar="FIT", help="See `lotfit jobs`.")]
FitNames = Annotated[list[str], Argument(metavar="FIT", help="See `lotfit jobs`.")]
JobNames = Annotated[list[str], Argument(metavar="JOB", help="See `lotfit jobs`.")]

Domain = Annotated[int, Option(metavar="N", help="The numbers run from 1 to this.")]
Exclude = Annotated[
    list[str] | None,
    repeatable("--exclude", "RULE", "An exclusion, such as typicality:31 or rt:below=200, applied in order."),
]
Labels = Annotated[
    list[str] | None,
    repeatable(
        "--label", "NAME=TEXT", "Your own words for a rule, a fit or an axis, as in even='even numbers'."
    ),
]
Weights = Annotated[
    list[str] | None,
    repeatable("--weight", "RULE=W", "Replace a fitted rule's initial weight, as in even=8."),
]
DesignFile = Annotated[
    Path | None,
    Option(
        "--design", metavar="FILE", help="Take the stimuli from a table of example sets, or of sequences."
    ),
]
SetsEach = Annotated[
    int | None,
    Option("--sets-per-participant", metavar="N", help="How many of the design's sets each sees (all)."),
]
Primitives = Annotated[
    Path | None,
    Option("--primitives", metavar="FILE.py", help="Your own functions, for the grammar to call."),
]
By = Annotated[
    str | None,
    Option(metavar="ATTRIBUTE", help="Divide the responses into groups, such as conditions or waves."),
]
Block = Annotated[str | None, Option(metavar="N|ATTRIBUTE", help="Take learning curves by blocks of trials.")]
Estimates = Annotated[
    list[str] | None,
    repeatable("--estimate", "NAME", "An estimate to show, such as math, Math.even or lapse.sd."),
]
TableForm = Annotated[
    str | None, Option("--table", metavar="latex|markdown", help="Print only the main table, for a paper.")
]
Width = Annotated[
    str | None, Option(metavar="single|double|85mm", help="The width, in a journal's columns or as a length.")
]
CsvOut = Annotated[Path | None, Option("--out", metavar="FILE.csv", help="Write a row for each trial.")]
OneGrammar = Annotated[
    str | None, Option("--grammar", metavar="GRAMMAR", help="A built-in grammar's name, or a file.")
]


def read_block(given: str | None) -> int | str | None:
    return int(given) if given and given.removeprefix("-").isdecimal() else given


def check_one_form(table: str | None, as_json: bool) -> None:
    if table and as_json:
        raise InputError("Give --table or --json, not both.")


def read_labels(given: Sequence[str] | None) -> dict[str, str]:
    return read_pairs(given, "--label", "NAME=TEXT, such as multiples_of_11=elevens")


def read_weights(given: Sequence[str] | None) -> dict[str, float] | None:
    return read_numbers(given, "weight", "RULE=WEIGHT, such as even=8", "a positive number")


def read_numbers(given: Sequence[str] | None, noun: str, form: str, wanted: str) -> dict[str, float] | None:
    numbers = {}
    for rule, text in read_pairs(given, f"--{noun}", form).items():
        try:
            numbers[rule] = float(text)
        except ValueError:
            raise InputError(f"The {noun} of {rule} is {text!r}, but should be {wanted}.") from None
    return numbers or None


def read_pairs(given: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes {form}, not {text!r}.")
        if pairs.setdefault(key, value) != value:
            raise InputError(f"{flag} gives {key!r} twice.")
    return pairs
