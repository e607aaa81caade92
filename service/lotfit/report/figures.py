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
from lotfit.query.differences import DEFAULT_LEVEL
from lotfit.query.filtered import FilteredDataset
from lotfit.query.groups import MAX_GROUPS, Groups, kept_values
from lotfit.query.results import NONE_CHOSEN, ChosenStimuli, FitResults, StudyResults
from lotfit.query.side_by_side import SideBySide
from lotfit.query.wording import Labels, job_noun
from lotfit.report import bars, choices, learning, people, planning, side_by_side, studies, style, violins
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
        "learning": "a dataset of objects or functions",
        "choices": "a dataset of functions",
        "lambda0": f"a fitted rule named {side_by_side.MIXTURE_RULE}",
        "difference": "something that is fitted",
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
# The kinds that can show several fits, or a fit of each group.
SIDE_BY_SIDE = ("rules", "lambda0", "difference")
_WIDE = ("sets", "learning", "choices")
# The kinds that take each option. If it is given, the first is the default.
_OPTIONS = {
    "examples": ["sets"],
    "block": ["learning"],
    "level": ["difference"],
    "estimate": ["rules"],
    **{name: ["rules", "difference"] for name in ("nonterminal", "top")},
    "by": [*SIDE_BY_SIDE, "learning", "participants"],
}


class Selection(NamedTuple):
    """Which part of a fit to draw: the `top` rules of one `nonterminal`, or `chosen` example sets.

    The `data` hold any attributes that `by` and `block` name.
    """

    chosen: ChosenStimuli = NONE_CHOSEN
    nonterminal: str | None = None
    top: int | None = None
    estimate: str | Sequence[str] | None = None
    by: str | None = None
    block: int | str | None = None
    level: float | None = None
    data: FilteredDataset | None = None


def fit_drawings(kind: str, results: ShownFit, selection: Selection) -> list[Drawing]:
    """Return a drawing for each page of the figure, and none if the fit has no such figure."""
    fit, draw = results.fit, partial[Figure]
    match kind:
        case "rules":
            pages = violins.pages(results.estimates, selection.nonterminal, selection.top)
            return [draw(violins.rule_figure, results=results, panels=page) for page in pages]
        case "agreement":
            return [draw(agreement_figure, results=results)]
        case "sets" | "learning" | "choices" if kind not in fit.model.universe.figures:
            return []
        case "choices":
            return [draw(choices.choice_figure, page=page) for page in choices.pages(fit.predictions())]
        case "learning":
            return _curves(results, selection)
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
            data, by = selection.data, selection.by
            groups = Groups.of(data, by).of_participants(data) if data and by else None
            return [draw(people.participant_figure, participants=participants, groups=groups)]
        case "typicality":
            return [draw(typicality_figure, trimming=trimming) for trimming in trimmings(fit.data())]
        case "traces" if results.traces:
            return [draw(trace_figure, results=results)]
        case "coverage" if len(results.coverage) and not results.record["summed"]:
            return [draw(coverage_figure, coverage=results.coverage)]
    return []


def _curves(results: ShownFit, selection: Selection) -> list[Drawing]:
    data, block = selection.data or results.fit.data(), selection.block
    rows = learning.labelled_responses(results, data)
    rows = learning.in_blocks(rows, kept_values(data, block) if isinstance(block, str) else block)
    look: dict[str, Any] = {
        "chance": 1 / len(data.table.universe.choices),
        "xlabel": learning.axis_label(block),
    }
    if selection.by and len(rows):
        return [partial(learning.overlaid_figure, rows=rows, groups=Groups.of(data, selection.by), **look)]
    return [partial(learning.curve_figure, drawn=page, **look) for page in learning.pages(rows)]


def side_by_side_drawings(kind: str, fits: SideBySide, selection: Selection) -> list[Drawing]:
    if kind == "lambda0":
        if not (chosen := fits.named(side_by_side.MIXTURE_RULE)):
            return []
        return [partial(side_by_side.estimate_figure, fits=fits, chosen=chosen, is_lambda0=True)]
    if fits.estimates.empty:
        return []
    if selection.estimate or kind == "rules" and len(fits.fits) > MAX_GROUPS:
        return [
            partial(side_by_side.estimate_figure, fits=fits, chosen=fits.chosen(selection.estimate or ()))
        ]
    series = 1 if kind == "difference" else len(fits.fits)
    pages = side_by_side.rule_pages(fits, selection.nonterminal, selection.top, series)
    if kind == "difference":
        level = DEFAULT_LEVEL if selection.level is None else selection.level
        return [
            partial(side_by_side.difference_figure, pair=fits, level=level, panels=page) for page in pages
        ]
    return [partial(side_by_side.rule_figure, fits=fits, panels=page) for page in pages]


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
    for name in selecting.keys() - _OPTIONS.keys():
        raise InputError(f"A figure has no option {name!r}. It has {joined(_OPTIONS)}.")
    asked = [name for name in _OPTIONS if selecting.get(name) not in (None, (), [])]
    kinds = KINDS[jobs[0].kind]
    fits = [job for job in jobs if not isinstance(job, StudyResults)]
    usual = _OPTIONS[asked[0]][0] if asked and fits else next(iter(kinds))
    if fits[1:] and not (given or asked) and SideBySide.of(fits).named(side_by_side.MIXTURE_RULE):
        usual = "lambda0"
    kind = given or usual
    if jobs[1:] and (kind not in SIDE_BY_SIDE or len(fits) < len(jobs)):
        raise InputError(
            f"Only the figures {joined(SIDE_BY_SIDE)} show several jobs, which must be fits. Draw each by "
            "itself."
        )
    if kind not in kinds:
        raise InputError(
            f"A {job_noun(jobs[0].kind)} has no figure of the kind {kind!r}. It has {joined(kinds)}."
        )
    for name in (name for name in asked if kind not in _OPTIONS[name]):
        raise InputError(f"{name} is only for a fit's figure of the kind {' or '.join(_OPTIONS[name])}.")
    if "by" in asked and jobs[1:]:
        raise InputError("by divides one fit into groups, so name only one.")
    if "estimate" in asked and {"nonterminal", "top"}.intersection(asked):
        raise InputError("estimate names what to draw, so leave out nonterminal and top.")
    return kind


def plot_results(
    job: FitResults | StudyResults | SideBySide, kind: str, selection: Selection, page: int, **look: Any
) -> Figure:
    """`look` holds the arguments of `plot`."""
    named: FitResults | StudyResults
    if isinstance(job, SideBySide):
        drawings, named = side_by_side_drawings(kind, job, selection), job.fits[0]
    elif isinstance(job, StudyResults):
        drawings, named = study_drawings(kind, job), job
    else:
        drawings, named = fit_drawings(kind, ShownFit.of(job), selection), job
    if not drawings:
        raise InputError(f"{named.name!r} has no figure {kind}, {_why_none(named, kind)}.")
    if not isinstance(page, Integral) or not 1 <= page <= len(drawings):
        raise InputError(f"page is {page!r}, but should be from 1 to {len(drawings)} for this figure.")
    if drawings[1:]:
        log.info(
            "This is page %d of %d. Choose another with --page, or page= in Python.", page, len(drawings)
        )
    return plot(drawings[page - 1], is_wide=kind in _WIDE, jobs=[job], **look)


def _why_none(job: FitResults | StudyResults, kind: str) -> str:
    if kind == "learning" and not isinstance(job, StudyResults) and job.model.universe.sequences:
        return (
            f"since none of the labelled {job.model.universe.noun}s has a response, which could be right or "
            "wrong. For the responses that there are, give --kind agreement"
        )
    return f"which needs {KINDS[job.kind][kind]}"


def plot(
    drawing: Drawing,
    path: str | os.PathLike[str] | None = None,
    ax: Any = None,
    labels: Mapping[str, str] | None = None,
    width: str | float | None = None,
    is_wide: bool = False,
    jobs: Sequence[cautions.Warned] = (),
) -> Figure:
    """Draw a figure, and save it if there is a path. The warnings of the `jobs` go with it."""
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
        figure = drawing(Canvas(inches, words, ax, cautions.as_notes(jobs)))
        if path is not None and file_format:
            lacking: set[str] = set()
            write_file(Path(path), style.render(figure, file_format, lacking))
            style.warn_of_boxes(lacking)
    words.warn_of_unused()
    cautions.warn(jobs)
    return figure
