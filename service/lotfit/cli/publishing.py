"""Commands that write what goes into a paper, or beside it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import (
    Block,
    By,
    Estimates,
    Json,
    Labels,
    Out,
    Primitives,
    Width,
    read_block,
    read_labels,
    repeatable,
)
from lotfit.cli.output import print_json, print_table, print_text, say, working
from lotfit.cli.plain import visible

REPORT_FOLDER = Path("lotfit-report")

_Jobs = Annotated[list[str], Argument(metavar="JOB", help="See `lotfit jobs`.")]
_Examples = Annotated[
    list[str] | None, repeatable("--examples", "SET", "A set to draw, as in 16,8,2,64 or '16,8 without 10'.")
]


def report(
    jobs: _Jobs,
    out: Out = REPORT_FOLDER,
    examples: _Examples = None,
    figure_format: Annotated[
        str, Option(metavar="pdf|png|svg", help="The format of the figure files.")
    ] = "pdf",
    label: Labels = None,
    width: Width = None,
    as_json: Json = False,
) -> None:
    """Write DIR/report.html, and each figure as a file.

    Under a searched grammar, --examples that are new to a fit queue a search, and the command waits for it.
    """
    labels = read_labels(label)
    with working("Writing the report"), open_lab() as lab:
        path = lab.report(
            jobs,
            out,
            examples=examples or (),
            figure_format=figure_format,
            labels=labels,
            width=width or "double",
        )
    return print_json({"report": path}) if as_json else print(visible(str(path)))


def plot(
    jobs: _Jobs,
    out: Annotated[Path, Option("--out", metavar="FILE", help="A .pdf, .png or .svg file.")],
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help="Which figure. See above.")] = None,
    label: Labels = None,
    width: Width = None,
    nonterminal: Annotated[str | None, Option(metavar="NAME", help="Draw only its rules.")] = None,
    top: Annotated[int | None, Option(metavar="N", help="Draw only the most probable rules.")] = None,
    estimate: Estimates = None,
    examples: _Examples = None,
    by: By = None,
    block: Block = None,
    primitives: Primitives = None,
    page: Annotated[int, Option(metavar="N", help="Which page of a figure that has several.")] = 1,
    as_json: Json = False,
) -> None:
    """Draw one of the report's figures.

    A fit's kinds are rules, agreement, sets, learning, choices, lambda0, difference, classes, participants,
    typicality, traces and coverage. A comparison has scores, a recovery recovered and bias, a power analysis
    curves, and a design stimuli. The first is the default. Several fits are set side by side.

    With --by, estimates need a fit of each group, and under a searched grammar, new --examples need a search.
    Those are queued and waited for.
    """
    labels = read_labels(label)
    part: dict[str, Any] = {
        "nonterminal": nonterminal,
        "top": top,
        "estimate": estimate,
        "examples": examples or (),
    }
    part |= {"by": by, "block": read_block(block), "page": page, "primitives": primitives}
    with working("Drawing"), open_lab() as lab:
        lab.plot(jobs, out, kind=kind, ax=None, labels=labels, width=width, **part)
    return print_json({"figure": out}) if as_json else print(visible(str(out)))


def export(
    job: Annotated[str, Argument(metavar="JOB", help="See `lotfit jobs`.")],
    out: Out = Path("lotfit-export"),
    as_json: Json = False,
) -> None:
    """Write a job's results as CSV files, and as LaTeX and Markdown tables."""
    from lotfit.writing import export as exporting

    with working("Exporting"), open_lab() as lab:
        paths = [path for group in exporting.export(lab.get_job(job)._results(), out) for path in group]
    if as_json:
        print_json({path.name.removesuffix(".csv"): path for path in paths})
    else:
        print("\n".join(visible(str(path)) for path in paths))


def bundle(
    jobs: _Jobs,
    out: Out = Path("lotfit-bundle"),
    keep_ids: Annotated[bool, Option("--keep-ids", help="Keep the participants' own ids.")] = False,
    keep_attributes: Annotated[
        bool, Option("--keep-attributes", help="Keep the attributes that no analysis used.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write all that a reader needs to check a paper.

    That is the data, grammars, settings, results, figures, checksums, a script that reruns it all, and a
    methods paragraph. Participants get new ids, and unused attributes are left out.
    """
    with working("Bundling"), open_lab() as lab:
        path = lab.bundle(jobs, out, keep_ids=keep_ids, keep_attributes=keep_attributes)
    return print_json({"bundle": path}) if as_json else print(visible(str(path)))


def reproduce(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `lotfit bundle` wrote.")],
    as_json: Json = False,
) -> None:
    """Rerun a bundle, and say whether the numbers agree.

    It runs no code from the bundle, and refuses one that was altered. The exit status is 1 if they differ.
    """
    from lotfit.bundling.agreement import DIFFERS, conclusion

    with open_lab() as lab:
        verdicts = lab.reproduce(folder)
    if as_json:
        print_json(verdicts)
        say(conclusion(verdicts))
    else:
        shown = ["job", "verdict", *([] if verdicts["furthest"].isna().all() else ["mc_errors", "furthest"])]
        print_table(verdicts[shown], {"mc_errors": ".1f"})
        print()
        print_text(conclusion(verdicts))
    if (verdicts["verdict"] == DIFFERS).any():
        raise Exit(1)
