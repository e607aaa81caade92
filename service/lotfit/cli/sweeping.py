"""`lotfit sweep`, which shows how far a fit's results rest on its settings and exclusions."""

import re
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import (
    By,
    Estimates,
    FitName,
    Json,
    Labels,
    Plot,
    Primitives,
    TableForm,
    Width,
    check_one_form,
    read_labels,
)
from lotfit.cli.output import print_json, print_markup, say
from lotfit.cli.setting_options import FIT, PRIMITIVES, takes
from lotfit.errors import JobError
from lotfit.text import counted

_HELP = {
    "exclude": "Rules to try in place of the fit's own, joined by +, or none. Repeat it for each choice.",
    "vary": "Names to try, between commas. Join those that go together by +, or give none.",
    "covariate": "As for --vary.",
    "refine": "Give yes, no, or both as yes,no.",
}
_SWEPT = {
    name: Annotated[
        list[str] | None,
        Option(f"--{name.replace('_', '-')}", metavar="VALUES", help=_HELP.get(name, "Values to try.")),
    ]
    for name in ("dataset", "grammar", *FIT, "exclude")
    if name not in PRIMITIVES
}
# A rule's own values may hold a plus sign.
_BEFORE_A_RULE = re.compile(r"\s*\+\s*(?=[a-z_-]+:)")


@takes(_SWEPT)
def sweep(
    fit: FitName,
    by: By = None,
    estimate: Estimates = None,
    table: TableForm = None,
    plot: Plot = None,
    label: Labels = None,
    width: Width = None,
    primitives: Primitives = None,
    as_json: Json = False,
    **given: Any,
) -> None:
    """Repeat a fit for every combination of some settings and exclusions.

    Give any option of `lotfit refit` several values, as in --alpha 0.7,0.9,fit. This waits for the fits, and
    shows the estimates that move most, unless you name others.
    """
    from lotfit.cli.study_summaries import print_worded
    from lotfit.query import cautions, wording
    from lotfit.query.tables import sweep_table

    check_one_form(table, as_json)
    values = {name: _values(name, texts) for name, texts in given.items() if texts}
    shown: dict[str, Any] = {"estimate": estimate or (), "labels": read_labels(label)}
    with open_lab() as lab:
        queued = lab.get_fit(fit).sweep(by=by, primitives=primitives, **values)
        say(f"The sweep has {counted(len(queued.fits), 'fit')}.")
        # What did finish is worth showing, and the error comes again at the end.
        with suppress(JobError):
            queued.wait()
        if as_json:
            print_json(queued.summary())
            cautions.warn([] if plot else [queued])
        elif table:
            print_markup(queued.table(table, **shown))
        else:
            words = wording.Labels(shown["labels"], are_raw=True)
            print_worded(sweep_table(queued._results(), shown["estimate"], words))
        if plot:
            queued.plot(plot, width=width, **shown)
        queued.wait(progress=False)


def _values(name: str, texts: list[str]) -> list[Any]:
    if name == "exclude":
        return list(map(_BEFORE_A_RULE.split, texts))
    values = [value.strip() for text in texts for value in text.split(",")]
    return [value.split("+") for value in values] if name in ("vary", "covariate") else values
