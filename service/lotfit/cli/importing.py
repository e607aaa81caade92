"""The options that say how to read a file, which several commands share, and the dry run of an import."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import Domain, read_pairs, repeatable
from lotfit.cli.output import print_heading, print_json, print_table, print_text, say, working
from lotfit.model.limits import DEFAULT_DOMAIN
from lotfit.text import listed


def _several(flag: str, metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, repeatable(flag, metavar, help)]


def _table(help: str) -> Any:
    return Annotated[Path | None, Option(metavar="FILE", help=help)]


def _needs_no_name(context: Context, dry_run: bool) -> bool:
    if dry_run:
        context.default_map = {"name": "dry run"}
    return dry_run


IMPORT = {
    "column": _several(
        "--column", "ROLE=HEADER", "The column that plays a role, as in target=Number, or none: rt=."
    ),
    "domain": (Domain, DEFAULT_DOMAIN),
    "scale": Annotated[
        str | None, Option(metavar="LOW..HIGH", help="The responses are ratings on this scale, such as 1..7.")
    ],
    "where": _several("--where", "COLUMN=VALUE", "Read only these rows, as in task=judge."),
    "yes": _several("--yes", "VALUE", "The key, button number or word that means yes."),
    "no": _several("--no", "VALUE", "The one that means no."),
    "rt_unit": Annotated[str | None, Option(metavar="s|ms", help="The unit of the response times.")],
    "items": _table("The key to a file with a row for each participant: column, examples, target."),
    "attributes": _table("A table of participants to join, such as Prolific's."),
    "features": Annotated[
        str | None,
        Option(metavar="COLUMNS", help="The rows are objects with these features, as in shape,color."),
    ],
    "inputs": Annotated[
        str | None,
        Option(metavar="COLUMNS", help="The rows are inputs of a function, which these columns describe."),
    ],
    "series": Annotated[
        str | None,
        Option(metavar="COLUMN", help="This column holds a series, and the response is its next symbol."),
    ],
    "things": _table("Examples and targets are names in this table of things and their features."),
    "choices": Annotated[
        str | None,
        Option(metavar="VALUES", help="Its outputs, as in 0..16 or red,green. Default: those that occur."),
    ],
    "sessions": Annotated[
        str | None,
        Option(metavar="HOW", help="For an id with several sessions: first, last, separate or merge."),
    ],
    "onto": Annotated[
        str | None,
        Option(metavar="DATASET", help="Add to this dataset's responses, and read as its files were read."),
    ],
}
# Those that a design of sequences is read with, and those that `predict` takes.
SHOWN = {name: IMPORT[name] for name in ("features", "inputs", "series", "choices")}
LABELLED = SHOWN | {name: IMPORT[name] for name in ("things", "column", "where", "yes", "no")}
DryRun = Annotated[
    bool,
    Option(
        "--dry-run",
        is_eager=True,
        callback=_needs_no_name,
        help="Show what would be read, and store nothing.",
    ),
]


def pop_import_options(given: dict[str, Any]) -> dict[str, Any]:
    """Take these options out of a command's, and return them as the arguments of `Lab.import_data`."""
    options = {name: given.pop(name) for name in IMPORT if name in given}
    columns = read_pairs(options.pop("column"), "--column", "ROLE=HEADER, such as target=Number")
    return {"columns": columns, **options}


def show_dry_run(files: Sequence[Path], options: dict[str, Any], as_json: bool) -> None:
    from lotfit.dataset import describe_size

    with working("Reading"), open_lab() as lab:
        run = lab.import_data(files, "dry run", dry_run=True, **options)
    if as_json:
        print_json(vars(run))
    else:
        print_heading("Roles")
        for role, headers in run.roles.items():
            print_text(", ".join(headers), indent=f"  {role:12} ")
        print_text(listed(run.attributes, 100) or "none", indent=f"  {'attributes':13}")
        print()
        print_heading("The first rows, as read")
        print_table(run.rows, {"trial": "d"})
        print()
        for line in (describe_size(run), run.coding, *run.notes):
            print_text(line)
        if run.skipped:
            more = " and others" if run.skipped > len(run.skipped_at) else ""
            print_text(f"The rows with no response are {'; '.join(run.skipped_at)}{more}.")
        elif not run.left_out:
            print_text("No row would be skipped.")
    say("This was a dry run, so nothing was stored.")
