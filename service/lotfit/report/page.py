"""Assemble the report."""

import base64
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
from matplotlib.figure import Figure

from lotfit.errors import InputError
from lotfit.model.responses import ExampleSet
from lotfit.reading import parse_examples
from lotfit.report import bars, canvas, files, violins, wording
from lotfit.report.agreement import agreement_figure
from lotfit.report.diagnostics import coverage_figure, trace_figure
from lotfit.report.results import Results
from lotfit.report.typicality import trimmings, typicality_figure
from lotfit.version import VERSION

if TYPE_CHECKING:
    from lotfit.fit import Fit
    from lotfit.lab import Lab

FIGURE_FORMATS = ("pdf", "png")


class Picture(NamedTuple):
    source: str
    file: str
    digest: str


@dataclass
class Gallery:
    """Renders each figure for the page and for its file, and lets go of it."""

    file_format: str
    contents: dict[str, bytes] = field(default_factory=dict)

    def add(self, name: str, figure: Figure) -> Picture:
        file = f"report-{name}.{self.file_format}"
        self.contents[file] = canvas.render(figure, self.file_format)
        source = "data:image/svg+xml;base64," + base64.b64encode(canvas.render(figure, "svg")).decode()
        return Picture(source, file, files.digest(self.contents[file]))

    def add_all(self, name: str, figures: Iterable[Figure]) -> list[Picture]:
        return [self.add(f"{name}-{at}" if at > 1 else name, each) for at, each in enumerate(figures, 1)]


def write_report(
    lab: "Lab",
    fits: Sequence["Fit"],
    folder: Path,
    examples: Sequence[str | Iterable[int]] = (),
    figure_format: str = "pdf",
) -> Path:
    """Nothing is written until everything has been drawn."""
    gallery = Gallery(str(figure_format).lower())
    if gallery.file_format not in FIGURE_FORMATS:
        raise InputError(f"The figure format is {figure_format!r}, but should be pdf or png.")
    if not fits:
        raise InputError("A report needs at least one fit.")
    files.check_folder(folder)
    all_results = [Results.of(lab, fit) for fit in dict.fromkeys(fits)]
    chosen = _example_sets(examples, max(each.record["domain"] for each in all_results))
    selections = list(dict.fromkeys(each.selection for each in all_results))
    with canvas.house_style():
        mixture = violins.mixture_figure(all_results)
        context = {
            "mixture": gallery.add("lambda0", mixture) if mixture else None,
            "data": [_data_section(lab, gallery, at, *each) for at, each in enumerate(selections, 1)],
            "fits": [
                {**_fit_section(gallery, at, each, chosen), "data": selections.index(each.selection) + 1}
                for at, each in enumerate(all_results, 1)
            ],
        }
    page = _template().render(
        context, version=VERSION, now=datetime.now(UTC), most_violins=violins.MOST_PER_NONTERMINAL
    )
    return files.write_folder(folder, page.encode(errors="replace"), gallery.contents)


def _example_sets(given: Sequence[str | Iterable[int]], domain: int) -> list[ExampleSet]:
    listed = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(each, Iterable) for each in listed):
        raise InputError("examples is a list of sets, such as [[16, 8, 2, 64], [60]].")
    texts = [each if isinstance(each, str) else " ".join(map(str, each)) for each in listed]
    return list(dict.fromkeys(parse_examples(text, domain) for text in texts))


def _data_section(lab: "Lab", gallery: Gallery, place: int, dataset: str, rules: Sequence[str]) -> dict:
    selected = lab._session.select(dataset, rules)
    cuts = list(trimmings(selected))
    pictures = gallery.add_all(f"data-{place}-typicality", map(typicality_figure, cuts))
    return {
        "dataset": lab._session.database.row("SELECT * FROM public.datasets WHERE dataset = %s", [dataset]),
        "steps": selected.selection.steps,
        "removals": selected.selection.removals,
        "histograms": list(zip(cuts, pictures, strict=True)),
    }


def _fit_section(gallery: Gallery, place: int, results: Results, chosen: list[ExampleSet]) -> dict[str, Any]:
    name = "-".join(filter(None, [str(place), wording.slug(results.fit.name)]))
    possible = [each for each in chosen if max(each) <= results.record["domain"]]
    profiles = [profile for each in possible for profile in bars.chosen_profiles(results, each)]
    profiles += bars.extreme_profiles(results)
    pages = [profiles[at : at + bars.SETS_PER_FIGURE] for at in range(0, len(profiles), bars.SETS_PER_FIGURE)]
    has_coverage = len(results.coverage) > 0
    return {
        "results": results,
        "agreement": gallery.add(f"{name}-agreement", agreement_figure(results)),
        "rules": gallery.add_all(f"{name}-rules", violins.rule_figures(results)),
        "sets": gallery.add_all(f"{name}-sets", map(bars.profile_figure, pages)),
        "outside_domain": [each for each in chosen if each not in possible],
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
        "moment": lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC",
        "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    }
    return environment.get_template("report.html")
