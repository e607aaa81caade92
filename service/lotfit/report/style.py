"""The look of the figures, and how they are saved."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.text import quoted

FORMATS = ("pdf", "png", "svg")
# The widths of one and of two columns of a journal, in inches: 89 and 183 mm.
SINGLE, DOUBLE = 3.5, 7.2
FONT_SIZE = 8

# Colours that meet in a figure differ in lightness, and blue against orange survives colour blindness.
INK, MODEL, ACCENT, PALE, PEOPLE, GRID = "#111111", "#0b5a99", "#e08214", "#b5d3ec", "#c8c8c8", "#e8e8e8"
MARKERS = "os^Dv<>pP*"

_INCHES = {"mm": 1 / 25.4, "cm": 1 / 2.54, "in": 1.0, "": 1.0}
_WIDTH = re.compile(r"([0-9]*\.?[0-9]+) *(mm|cm|in|)")
_NARROWEST, _WIDEST = 2.5, 20

# Journals refuse the default Type 3 fonts, and outlines cannot be edited.
_EDITABLE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "lotfit"}
_STYLE: Any = {
    **{key: value for key, value in matplotlib.rcParamsDefault.items() if not key.startswith("backend")},
    **_EDITABLE,
    **dict.fromkeys(["font.size", "xtick.labelsize", "ytick.labelsize"], FONT_SIZE),
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "lines.linewidth": 1.0,
    "savefig.dpi": 300,
    # Users' names may contain dollar signs, which must not be read as mathtext.
    "text.parse_math": False,
}
# Matplotlib takes from the first of these that is installed whatever DejaVu Sans lacks.
_OTHER_SCRIPTS = [
    *["IPAexGothic", "IPAGothic", "Noto Sans CJK JP", "Noto Sans JP", "Noto Sans SC", "Noto Sans KR"],
    *["Noto Sans Devanagari", "Noto Sans Thai", "Hiragino Sans", "Arial Unicode MS"],
    *["Yu Gothic", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"],
]
_NO_GLYPH = re.compile(r"Glyph ([0-9]+) .*missing from")
_UNDATED: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_styling = threading.RLock()


class PaperFigure(Figure):
    """A figure whose text stays editable when users save it themselves, and that shows in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with _styling, matplotlib.rc_context(_EDITABLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        output = io.BytesIO()
        self.savefig(output, format="png", dpi=130)
        return output.getvalue()


@contextmanager
def house_style(is_own_figure: bool = True) -> Iterator[None]:
    """Build and render figures inside this. The user's own figure keeps the user's own look."""
    installed = {font.name for font in fontManager.ttflist}
    families = {"font.family": ["sans-serif", *(name for name in _OTHER_SCRIPTS if name in installed)]}
    with (
        _styling,
        matplotlib.rc_context(_STYLE | families if is_own_figure else _EDITABLE),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", _NO_GLYPH.pattern)
        yield


def render(figure: Figure, file_format: str, lacking: set[str]) -> bytes:
    """Add to `lacking` the characters that no font could draw. An SVG leaves that to its viewer."""
    output = io.BytesIO()
    with warnings.catch_warnings(record=True) as raised:
        warnings.filterwarnings("ignore" if file_format == "svg" else "always", _NO_GLYPH.pattern)
        figure.savefig(output, format=file_format, metadata=_UNDATED.get(file_format))
    for warning in raised:
        if found := _NO_GLYPH.match(str(warning.message)):
            lacking.add(chr(int(found[1])))
        else:
            warnings.showwarning(warning.message, warning.category, warning.filename, warning.lineno)
    return output.getvalue()


def warn_of_boxes(lacking: set[str]) -> None:
    if lacking:
        log.warning(
            "Warning: No font that lotfit found has the characters %s, so they are drawn as boxes. Save an "
            "SVG, replace the words with --label, or install Noto Sans for their script and delete the list "
            "of fonts in %s.",
            *(quoted("".join(sorted(lacking))), matplotlib.get_cachedir()),
        )


def shade(place: int, count: int) -> Any:
    """Return one of `count` colours that run from dark to light."""
    if count <= 2:
        return (MODEL, ACCENT)[place]
    return matplotlib.colormaps["cividis"](0.85 * place / (count - 1))


def read_width(given: str | float) -> float:
    """Return inches for "single", "double", a number of inches, or a length such as "85mm"."""
    text = str(given).strip().lower()
    length = _WIDTH.fullmatch(text)
    inches = (
        float(length[1]) * _INCHES[length[2]] if length else {"single": SINGLE, "double": DOUBLE}.get(text, 0)
    )
    if not _NARROWEST <= inches <= _WIDEST:
        raise InputError(
            f"The width is {given!r}, but should be single, double, or a length from {_NARROWEST} to "
            f"{_WIDEST} inches, such as 85mm or 3.3in."
        )
    return inches
