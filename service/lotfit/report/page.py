"""Assemble the report."""

import base64
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.query.checks import NOTHING_FLAGGED, legend
from lotfit.query.description import score_notes
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import ChosenStimuli, FitResults
from lotfit.report import bars, canvas, files, people, violins, wording
from lotfit.report.agreement import agreement_figure
from lotfit.report.diagnostics import coverage_figure, trace_figure
from lotfit.report.shown import ShownFit
from lotfit.report.typicality import trimmings, typicality_figure
from lotfit.version import VERSION

FIGURE_FORMATS = ("pdf", "png")


class Picture(NamedTuple):
    source: str
    file: str
    digest: str


@dataclass
class Gallery:
    """Renders each figure twice, as SVG for the page and in `file_format`, and keeps only the bytes."""

    file_format: str
    contents: dict[str, bytes] = field(default_factory=dict)

    def add(self, name: str, figure: Figure) -> Picture:
        file = f"report-{name}.{self.file_format}"
        self.contents[file] = canvas.render(figure, self.file_format)
        source = "data:image/svg+xml;base64," + base64.b64encode(canvas.render(figure, "svg")).decode()
        return Picture(source, file, files.digest(self.contents[file]))

    def add_all(self, name: str, figures: Iterable[Figure]) -> list[Picture]:
        return [self.add(f"{name}-{at}" if at > 1 else name, each) for at, each in enumerate(figures, 1)]


def check_report(fits: int, folder: Path, figure_format: str) -> None:
    """Check the format, the number of fits and the folder, before any results are read or drawn."""
    if str(figure_format).lower() not in FIGURE_FORMATS:
        raise InputError(f"The figure format is {figure_format!r}, but should be pdf or png.")
    if not fits:
        raise InputError("A report needs at least one fit.")
    files.check_folder(folder)


def write_report(
    fits: Sequence[FitResults], chosen: Sequence[ChosenStimuli], folder: Path, figure_format: str
) -> Path:
    """Draw and write the report, and return the path of its page.

    `chosen` has an entry for each fit. Nothing is written until everything has been drawn.
    """
    gallery, all_results = Gallery(figure_format.lower()), list(map(ShownFit.of, fits))
    fit_of_data = {each.data_key: each.fit for each in all_results}
    data_places = {key: place for place, key in enumerate(fit_of_data, 1)}
    with canvas.house_style():
        mixture = violins.mixture_figure(all_results)
        context = {
            "score_notes": score_notes(each.model for each in fits),
            "mixture": gallery.add("lambda0", mixture) if mixture else None,
            "data": [
                _data_section(gallery, data_places[key], fit.data()) for key, fit in fit_of_data.items()
            ],
            "fits": [
                {**_fit_section(gallery, at + 1, each, chosen[at]), "data": data_places[each.data_key]}
                for at, each in enumerate(all_results)
            ],
        }
    page = _template().render(
        context,
        version=VERSION,
        now=datetime.now(UTC),
        most_violins=violins.MOST_PER_NONTERMINAL,
        most_compared=people.MOST_COMPARED,
        nothing_flagged=NOTHING_FLAGGED,
    )
    return files.write_folder(folder, page.encode(errors="replace"), gallery.contents)


def _data_section(gallery: Gallery, place: int, data: FilteredDataset) -> dict[str, Any]:
    cuts = list(trimmings(data))
    pictures = gallery.add_all(f"data-{place}-typicality", map(typicality_figure, cuts))
    return {
        "dataset": data.dataset,
        "are_ratings": data.table.are_ratings,
        "steps": data.selection.steps,
        "removals": data.selection.removals,
        "histograms": list(zip(cuts, pictures, strict=True)),
    }


def _fit_section(gallery: Gallery, place: int, results: ShownFit, chosen: ChosenStimuli) -> dict[str, Any]:
    name = "-".join(filter(None, [str(place), wording.slug(results.fit.name)]))
    profiles = [
        profile for each in chosen.possible for profile in bars.chosen_profiles(results, each, chosen)
    ]
    profiles += bars.extreme_profiles(results)
    pages = [profiles[at : at + bars.SETS_PER_FIGURE] for at in range(0, len(profiles), bars.SETS_PER_FIGURE)]
    has_coverage, participants = len(results.coverage) > 0, results.fit.participants()
    return {
        "place": place,
        "results": results,
        "agreement": gallery.add(f"{name}-agreement", agreement_figure(results)),
        "rules": gallery.add_all(f"{name}-rules", violins.rule_figures(results)),
        "sets": gallery.add_all(
            f"{name}-sets", (bars.profile_figure(each, results.are_ratings) for each in pages)
        ),
        "classes": gallery.add(f"{name}-classes", people.class_figure(results.population))
        if results.fit.model.classes > 1
        else None,
        "participants": gallery.add(f"{name}-participants", people.participant_figure(participants))
        if len(participants)
        else None,
        "held": people.most_held(results.fit.participant_hypotheses()),
        "outside_universe": chosen.outside_universe,
        "traces": gallery.add(f"{name}-traces", trace_figure(results)) if results.traces else None,
        "coverage": gallery.add(f"{name}-coverage", coverage_figure(results.coverage))
        if has_coverage
        else None,
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": wording.number,
        "probability": wording.probability,
        "braced": wording.braced,
        "legend": legend,
        "moment": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    return environment.get_template("report.html")
