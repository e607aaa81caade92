"""Assemble the report."""

import base64
import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import jinja2

from lotfit.errors import InputError
from lotfit.query import wording
from lotfit.query.checks import NOTHING_FLAGGED, legend
from lotfit.query.description import USE, describe_stimuli, score_notes
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import NONE_CHOSEN, ChosenStimuli, FitResults, StudyResults
from lotfit.query.side_by_side import SideBySide
from lotfit.query.tables import table_of
from lotfit.report import choices, figures, files, learning, people, style, violins
from lotfit.report.canvas import Canvas
from lotfit.report.shown import ShownFit
from lotfit.report.side_by_side import MIXTURE_RULE
from lotfit.report.typicality import trimmings, typicality_figure
from lotfit.version import VERSION

# The other kinds are drawn once for several fits.
_OF_EACH_FIT = [kind for kind in figures.KINDS["fit"] if kind not in ("lambda0", "difference", "typicality")]


class Picture(NamedTuple):
    source: str
    file: str
    digest: str


@dataclass
class Gallery:
    """Renders each figure as SVG for the page and in `file_format`, and keeps only the bytes."""

    file_format: str
    width: float
    labels: wording.Labels
    contents: dict[str, bytes] = field(default_factory=dict)
    lacking: set[str] = field(default_factory=set)

    @classmethod
    def of(
        cls, file_format: str = "pdf", width: str | float = "double", labels: Mapping[str, str] | None = None
    ) -> Self:
        """Check what the user chose, before any results are read or drawn."""
        if str(file_format).lower() not in style.FORMATS:
            raise InputError(f"The figure format is {file_format!r}, but should be pdf or png, or else svg.")
        return cls(file_format.lower(), style.read_width(width), wording.Labels(labels))

    def add(self, name: str, drawings: Iterable[figures.Drawing]) -> list[Picture]:
        return [
            self._add(f"{name}-{at}" if at > 1 else name, drawing) for at, drawing in enumerate(drawings, 1)
        ]

    def _add(self, name: str, drawing: figures.Drawing) -> Picture:
        figure, file = drawing(Canvas(self.width, self.labels)), f"report-{name}.{self.file_format}"
        svg = style.render(figure, "svg", self.lacking)
        self.contents[file] = (
            svg if self.file_format == "svg" else style.render(figure, self.file_format, self.lacking)
        )
        source = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
        return Picture(source, file, files.digest(self.contents[file]))


class Report:
    """Each fit is drawn as it is added, so other fits may still be running. Only `write` writes."""

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._fits: dict[int, dict[str, Any]] = {}
        self._data: dict[Hashable, dict[str, Any]] = {}

    def add_fit(self, place: int, fit: FitResults, chosen: ChosenStimuli = NONE_CHOSEN) -> None:
        """`place` counts from 1. The data are numbered in the order in which fits first bring them."""
        shown, data = ShownFit.of(fit), self._data
        with ThreadPoolExecutor(1) as beside, style.house_style():
            checks = beside.submit(fit.checks)
            if shown.data_key not in data:
                data[shown.data_key] = _data_section(self._gallery, len(data) + 1, fit.data())
            section = _fit_section(self._gallery, place, shown, chosen)
        self._fits[place] = section | {
            "data": list(data).index(shown.data_key) + 1,
            "checks": checks.result(),
        }

    def write(self, folder: Path, studies: Sequence[StudyResults] = ()) -> Path:
        """Return the path of the page."""
        gallery, fits = self._gallery, [self._fits[place] for place in sorted(self._fits)]
        shown = [section["results"] for section in fits]
        with style.house_style():
            mixture = gallery.add("lambda0", _mixture_drawings(shown))
            sections = [_study_section(gallery, at, study) for at, study in enumerate(studies, len(fits) + 1)]
        page = _template().render(
            score_notes=score_notes(results.fit.model for results in shown),
            mixture=mixture,
            data=list(self._data.values()),
            fits=fits,
            studies=sections,
            version=VERSION,
            now=datetime.now(UTC),
            figure_width=gallery.width,
            most_violins=violins.MOST_PER_NONTERMINAL,
            most_sequences=learning.MOST_SEQUENCES,
            most_choice_pages=choices.MOST_PAGES,
            most_compared=people.MOST_COMPARED,
            use_note=USE,
            nothing_flagged=NOTHING_FLAGGED,
        )
        gallery.labels.warn_of_unused()
        style.warn_of_boxes(gallery.lacking)
        return files.write_folder(folder, page.encode(errors="replace"), gallery.contents)


def _mixture_drawings(fits: Sequence[ShownFit]) -> list[figures.Drawing]:
    having = [shown.fit for shown in fits if MIXTURE_RULE in shown.estimates["rule"].tolist()]
    return (
        figures.side_by_side_drawings("lambda0", SideBySide.of(having), figures.Selection())
        if having[1:]
        else []
    )


def _data_section(gallery: Gallery, place: int, data: FilteredDataset) -> dict[str, Any]:
    cuts = list(trimmings(data))
    pictures = gallery.add(
        f"data-{place}-typicality", [partial(typicality_figure, trimming=cut) for cut in cuts]
    )
    return {
        "dataset": data.dataset,
        "shown": describe_stimuli(data.dataset),
        "are_ratings": data.table.are_ratings,
        "steps": data.selection.steps,
        "removals": data.selection.removals,
        "histograms": list(zip(cuts, pictures, strict=True)),
    }


def _fit_section(gallery: Gallery, place: int, results: ShownFit, chosen: ChosenStimuli) -> dict[str, Any]:
    name, selection = wording.numbered(place, results.fit.name), figures.Selection(chosen)
    drawn = {
        kind: gallery.add(f"{name}-{kind}", figures.fit_drawings(kind, results, selection))
        for kind in _OF_EACH_FIT
    }
    return {
        "place": place,
        "results": results,
        "held": people.most_held(results.fit.participant_hypotheses()),
        "reigns": learning.reigns(results.fit.trial_hypotheses()),
        "outside_universe": chosen.outside_universe,
        **drawn,
    }


def _study_section(gallery: Gallery, place: int, study: StudyResults) -> dict[str, Any]:
    name = wording.numbered(place, study.name)
    drawn = {
        kind: gallery.add(f"{name}-{kind}", figures.study_drawings(kind, study))
        for kind in figures.KINDS[study.kind]
    }
    return {"study": study, "table": table_of(study, gallery.labels), "figures": defaultdict(list, drawn)}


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
