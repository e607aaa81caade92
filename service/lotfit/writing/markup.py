"""A table as LaTeX, Markdown or HTML. Users' names stay text in each."""

import html
import re
from collections.abc import Callable, Mapping, Sequence

from lotfit.errors import InputError
from lotfit.query.results import Table
from lotfit.query.wording import Labels

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        # After a line's end, a bracket or a star would be read as an argument of \\.
        **{sign: f"{{{sign}}}" for sign in "[]*"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": "$<$", ">": "$>$", "|": r"\textbar{}", "−": "$-$", "–": "--", "†": r"$\dagger$"},
        **{"²": "$^2$", "θ": r"$\theta$", "λ": r"$\lambda$"},
    }
)
_MARKDOWN_SIGNS = re.compile(r"[\\`*_|~$&]|<(?![0-9])|\](?=[(\[])")


def written(table: Table, form: str) -> str:
    writers = {"latex": latex, "markdown": markdown}
    if str(form).lower() not in writers:
        raise InputError(f"The form of a table is {form!r}, but should be latex or markdown.")
    return writers[form.lower()](table)


def in_words(make: Callable[[Labels], Table], form: str, labels: Mapping[str, str] | None) -> str:
    """Write a table with the user's own `labels`."""
    words = Labels(labels)
    text = written(make(words), form)
    words.warn_of_unused()
    return text


def latex(table: Table) -> str:
    """Return a `table` environment, which needs the package booktabs."""

    def line(cells: Sequence[str]) -> str:
        texts = [_one_line(cell).translate(_LATEX) for cell in cells]
        if texts[1:]:
            return " & ".join(texts) + r" \\"
        return rf"\multicolumn{{{len(table.headers)}}}{{l}}{{\textit{{{texts[0]}}}}} \\"

    caption, notes = (_one_line(text).translate(_LATEX) for text in (table.caption, " ".join(table.notes)))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"\centering\footnotesize",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.headers) - 1)}}}",
        r"\toprule",
        line(table.headers),
        r"\midrule",
    ]
    lines += [*map(line, table.rows), r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, rf"\par\smallskip\raggedright {notes}", r"\end{table}", ""])


def markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        texts = list(map(as_markdown, cells))
        heading = [f"**{texts[0]}**", *[""] * (len(table.headers) - 1)]
        return f"| {' | '.join(texts if texts[1:] else heading)} |"

    rule = "|:---|" + "---:|" * (len(table.headers) - 1)
    grid = "\n".join([line(table.headers), rule, *map(line, table.rows)])
    return "\n\n".join([as_markdown(table.caption), grid, *map(as_markdown, table.notes)]) + "\n"


def as_markdown(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", _one_line(text))


def notebook_html(title: str, paragraphs: Sequence[str], table: Table | None = None) -> str:
    def line(cells: Sequence[str], tag: str = "td") -> str:
        if not cells[1:] and table:
            spanning = f'colspan="{len(table.headers)}" style="text-align: left"'
            return f"<tr><th {spanning}>{html.escape(cells[0])}</th></tr>"
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    parts = [
        f"<p><strong>{html.escape(title)}</strong></p>",
        *(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs),
    ]
    if table and table.rows:
        body = "".join(map(line, table.rows))
        parts += [f"<p>{html.escape(table.caption)}</p>"] if table.caption else []
        parts += [f"<table><thead>{line(table.headers, 'th')}</thead><tbody>{body}</tbody></table>"]
    if table:
        parts += [f"<p><small>{html.escape(note)}</small></p>" for note in table.notes]
    # These classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _one_line(text: str) -> str:
    return " ".join(text.split())
