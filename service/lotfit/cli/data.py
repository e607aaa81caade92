"""Commands that store and read data."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.importing import IMPORT, DryRun, pop_import_options, show_dry_run
from lotfit.cli.options import DatasetName, Exclude, Files, Json
from lotfit.cli.output import print_json, print_table, print_text, say, working
from lotfit.cli.plain import visible
from lotfit.cli.setting_options import takes
from lotfit.errors import InputError
from lotfit.text import counted

if TYPE_CHECKING:
    from lotfit.dataset import Dataset


@takes(IMPORT)
def import_(
    files: Files,
    name: Annotated[str, Option("--name", metavar="NAME", help="The dataset's name. A dry run needs none.")],
    dry_run: DryRun = False,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Store trials, ratings or counts as a dataset."""
    options = pop_import_options(given)
    if dry_run:
        return show_dry_run(files, options, as_json)
    with working("Importing"), open_lab() as lab:
        dataset = lab.import_data(files, name, **options)
    return print_json(dataset_record(dataset)) if as_json else print_text(describe_dataset(dataset))


def datasets(as_json: Json = False) -> None:
    """List the datasets."""
    with open_lab() as lab:
        frame = lab.datasets()
    if as_json:
        print_json(frame)
    elif frame.empty:
        say("There are no datasets yet. Add one with `lotfit import`.")
    else:
        shown = frame.drop(columns=["provenance", "created_at", "features", "choices"]).dropna(
            axis=1, how="all"
        )
        print_table(
            shown, {"responses": ",", **dict.fromkeys(["example_sets", "domain", "sequences"], ".0f")}
        )


def preview(dataset: DatasetName, exclude: Exclude = None, as_json: Json = False) -> None:
    """Show who and what each exclusion rule would remove."""
    if not exclude:
        raise InputError("Give the rules to preview, such as --exclude typicality:31.")
    with working("Applying the rules"), open_lab() as lab:
        selection = lab.preview_exclusions(dataset, exclude)
    if as_json:
        return print_json({"steps": selection.steps, "removals": selection.removals})
    for number, step in enumerate(selection.steps.itertuples(), start=1):
        removed = _people_and_responses(step.participants_removed, step.responses_removed)
        left = _people_and_responses(step.participants_left, step.responses_left)
        print_text(f"{step.criterion} removes {removed}, and leaves {left}.", indent=f"{number}. ")
    if len(selection.removals):
        print()
        print_table(selection.removals)
    return None


def sql(
    query: Annotated[str, Argument(metavar="QUERY", help="One statement, or - to read standard input.")],
    csv: Annotated[bool, Option("--csv", help="Print CSV that is safe to open in a spreadsheet.")] = False,
    as_json: Json = False,
) -> None:
    """Run a read-only SQL query."""
    from lotfit.writing.spreadsheet import write_csv

    if csv and as_json:
        raise InputError("Give --csv or --json, not both.")
    text = sys.stdin.read() if query == "-" else query
    if not text.strip():
        raise InputError("The query is empty.")
    with working("Running the query"), open_lab() as lab:
        frame = lab.sql(text)
    if as_json and not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(
            f"Two columns are named {twice!r}, and JSON could hold only one. Rename one with AS."
        )
    if as_json:
        print_json(frame)
    elif not csv:
        print_table(frame)
    elif sys.stdout.isatty():
        shown = frame.map(lambda value: visible(value) if isinstance(value, str) else value)
        write_csv(shown.rename(columns=visible), sys.stdout)
    else:
        write_csv(frame, sys.stdout)


def dataset_record(dataset: "Dataset") -> dict[str, Any]:
    """Return a dataset's fields for JSON output, named like the columns of the view `datasets`."""
    fields = asdict(dataset)
    return {"dataset": fields.pop("name"), **fields}


def describe_dataset(dataset: "Dataset") -> str:
    from lotfit.dataset import describe_size

    return f"{dataset.name}: {describe_size(dataset)}"


def _people_and_responses(participants: int, responses: int) -> str:
    people = f"{counted(participants, 'participant')} and " if participants else ""
    return people + counted(responses, "response")
