"""Every figure by its kind. The report draws them all, and `plot` draws one."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.folders import write_file
from lotfit.messages import log
from lotfit.query import cautions
from lotfit.query.results import ChosenStimuli, FitResults, StudyResults
from lotfit.query.wording import Labels, job_noun
from lotfit.report import bars, choices, learning, people, planning, studies, style, violins
from lotfit.report.agreement import agreement_figure
from lotfit.report.canvas import Canvas
from lotfit.report.diagnostics import coverage_figure, trace_figure
from lotfit.report.shown import ShownFit
from lotfit.report.typicality import trimmings, typicality_figure
from lotfit.text import joined

Drawing = Callable[[Canvas], Figure]

# The kinds of figure of each kind of job, of which the first is the default, and what a job needs for each.
KINDS = {
    "fit": {
        "rules": "something that is fitted",
        "agreement": "",
        "sets": "example sets",
        "learning": "responses to inputs that were then labelled",
        "choices": "a dataset of functions",
        "lambda0": f"a fitted rule named {violins.MIXTURE_RULE}",
        "classes": "--classes",
        "participants": "--classes or --vary",
        "typicality": "participants who did not give ratings",
        "traces": "something that is fitted",
        "coverage": "a searched grammar that is not summed by meaning",
    },
    "comparison": {"scores": ""},
    "recovery": {"recovered": "something that is fitted", "bias": "something that is fitted"},
    "power": {"curves": ""},
    "design": {"stimuli": ""},
}
_WIDE = ("sets", "learning", "choices")


class Selection(NamedTuple):
    """Which part of a fit to draw: the `top` rules of one `nonterminal`, or `chosen` example sets."""

    chosen: ChosenStimuli
    nonterminal: str | None = None
    top: int | None = None


def fit_drawings(kind: str, results: ShownFit, selection: Selection) -> list[Drawing]:
    """Return a drawing for each page of the figure, and none if the fit has no such figure."""
    fit, draw = results.fit, partial[Figure]
    match kind:
        case "rules":
            pages = violins.pages(results, selection.nonterminal, selection.top)
            return [draw(violins.rule_figure, results=results, panels=page) for page in pages]
        case "agreement":
            return [draw(agreement_figure, results=results)]
        case "sets" | "learning" | "choices" if kind not in fit.model.universe.figures:
            return []
        case "choices":
            return [draw(choices.choice_figure, page=page) for page in choices.pages(fit.predictions())]
        case "learning":
            return [draw(learning.curve_figure, drawn=page) for page in learning.pages(results)]
        case "sets":
            return [
                draw(
                    bars.profile_figure,
                    profiles=page,
                    are_ratings=results.are_ratings,
                    domain=fit.model.universe.vocabulary,
                )
                for page in bars.pages(results, selection.chosen)
            ]
        case "classes" if fit.model.classes > 1:
            return [
                draw(people.class_figure, population=results.population, generalising=results.generalising)
            ]
        case "participants" if len(participants := fit.participants()):
            return [draw(people.participant_figure, participants=participants)]
        case "typicality":
            return [draw(typicality_figure, trimming=trimming) for trimming in trimmings(fit.data())]
        case "traces" if results.traces:
            return [draw(trace_figure, results=results)]
        case "coverage" if len(results.coverage) and not results.record["summed"]:
            return [draw(coverage_figure, coverage=results.coverage)]
    return []


def mixture_drawings(fits: Sequence[ShownFit], least: int) -> list[Drawing]:
    rows = violins.mixture_rows(fits)
    return [partial(violins.mixture_figure, rows=rows)] if len(rows) >= least else []


def study_drawings(kind: str, study: StudyResults) -> list[Drawing]:
    summary, size = study.summary, studies.ROWS_PER_FIGURE
    match kind:
        case "scores":
            return [partial(studies.comparison_figure, frame=summary, notes=study.notes)]
        case "recovered" if len(summary):
            return [partial(studies.recovery_figure, replicates=study.tables["recovery_replicates"])]
        case "bias":
            return [
                partial(studies.bias_figure, summary=summary[at : at + size])
                for at in range(0, len(summary), size)
            ]
        case "curves":
            return [
                partial(planning.curve_figure, curves=page, asked=summary)
                for page in planning.curve_pages(study)
            ]
        case "stimuli":
            return planning.stimulus_drawings(study)
    return []


def check_kind(
    jobs: Sequence[FitResults | StudyResults], given: str | None, selecting: Mapping[str, Any]
) -> str:
    """Return the kind of figure that is meant. `selecting` holds the options that choose a part of one."""
    if not jobs:
        raise InputError("A figure needs a job.")
    asked = [name for name, value in selecting.items() if value]
    kinds = KINDS[jobs[0].kind]
    kind = given or ("lambda0" if jobs[1:] else "sets" if "examples" in asked else next(iter(kinds)))
    if jobs[1:] and (kind != "lambda0" or any(job.kind != "fit" for job in jobs)):
        raise InputError(
            "Only the figure lambda0 shows several jobs, which must be fits. Draw each by itself."
        )
    if kind not in kinds:
        raise InputError(
            f"A {job_noun(jobs[0].kind)} has no figure of the kind {kind!r}. It has {joined(kinds)}."
        )
    for name in asked:
        if kind != (needed := "sets" if name == "examples" else "rules"):
            raise InputError(f"{name} is only for a fit's figure of the kind {needed}.")
    return kind


def plot_results(
    jobs: Sequence[FitResults | StudyResults], kind: str, selection: Selection, page: int, **look: Any
) -> Figure:
    """`look` holds the arguments of `plot`."""
    first = jobs[0]
    if isinstance(first, StudyResults):
        drawings = study_drawings(kind, first)
    else:
        fits = [ShownFit.of(job) for job in jobs if not isinstance(job, StudyResults)]
        drawings = mixture_drawings(fits, 1) if kind == "lambda0" else fit_drawings(kind, fits[0], selection)
    if not drawings:
        raise InputError(f"{first.name!r} has no figure {kind}, which needs {KINDS[first.kind][kind]}.")
    if not isinstance(page, Integral) or not 1 <= page <= len(drawings):
        raise InputError(f"page is {page!r}, but should be from 1 to {len(drawings)} for this figure.")
    if drawings[1:]:
        log.info(
            "This is page %d of %d. Choose another with --page, or page= in Python.", page, len(drawings)
        )
    figure = plot(drawings[page - 1], is_wide=kind in _WIDE, notes=cautions.as_notes(jobs), **look)
    cautions.warn(jobs)
    return figure


def plot(
    drawing: Drawing,
    path: str | os.PathLike[str] | None,
    ax: Any,
    labels: Mapping[str, str] | None,
    width: str | float | None,
    is_wide: bool,
    notes: Sequence[str] = (),
) -> Figure:
    """Draw a figure, and save it if there is a path."""
    if not isinstance(path, str | os.PathLike | None):
        raise InputError("The first argument of plot is a file's path. Give Matplotlib axes as ax=.")
    file_format = None if path is None else Path(path).suffix.lower().removeprefix(".")
    if path is not None and file_format not in style.FORMATS:
        is_kind = any(str(path) in kinds for kinds in KINDS.values())
        hint = f" For the figure of that name, write kind={str(path)!r}." if is_kind else ""
        raise InputError(f"Cannot tell how to draw {path}. End the file's name in .pdf, .png or .svg.{hint}")
    if ax is not None and width is not None:
        raise InputError("Axes have a width of their own, so give ax or width, not both.")
    inches, words = (
        style.read_width(("double" if is_wide else "single") if width is None else width),
        Labels(labels),
    )
    with style.house_style(is_own_figure=ax is None):
        figure = drawing(Canvas(inches, words, ax, notes))
        if path is not None and file_format:
            write_file(Path(path), style.render(figure, file_format))
    words.warn_of_unused()
    return figure
