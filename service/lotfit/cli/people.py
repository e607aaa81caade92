"""Commands that show what a fit misses, and what it says of each participant."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import FitName, Json
from lotfit.cli.output import print_json, print_table, print_text, working
from lotfit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def check(fit: FitName, as_json: Json = False) -> None:
    """Set the data beside replicates from a fit, and say what it misses."""
    from lotfit.query.checks import NOTHING_FLAGGED, legend

    with working("Simulating replicates"), open_lab() as lab:
        frame = lab.get_fit(fit).check()
    if as_json:
        return print_json(frame)
    shown = frame.drop(columns="finding").assign(flagged=frame["flagged"].map({True: "yes", False: "no"}))
    formats = dict.fromkeys(["observed", "replicated", "q05", "q95"], ".4f")
    print_table(shown, formats | {"n_examples": "d"})
    print()
    print_text(legend(frame))
    print()
    for finding in frame["finding"].dropna():
        print_text(finding, indent="- ")
    return None if frame["flagged"].any() else print_text(NOTHING_FLAGGED)


def participants(
    fit: FitName,
    hypotheses: Annotated[
        bool, Option("--hypotheses", help="Show the hypothesis that each most probably held for each set.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show each participant's estimates, or their class probabilities."""
    from lotfit.query import cautions

    with open_lab() as lab:
        found = lab.get_fit(fit)
        frame = found.participant_hypotheses() if hypotheses else found.participants()
        if frame.empty:
            raise InputError(_why_none(fit, hypotheses, found.settings.get("decision") == "sample"))
        cautions.warn([found._results()])
    if as_json:
        print_json(frame)
    elif hypotheses:
        shown = ["sequence", "trial"] if "sequence" in frame else ["examples"]
        shown += ["negatives"] if "negatives" in frame and frame["negatives"].map(len).any() else []
        columns = ["participant", *shown, "probability", "size", "expression"]
        print_table(frame[columns], {"probability": ".3f"})
    elif "class" in frame:
        _print_classes(frame)
    else:
        print_table(frame, dict.fromkeys(["mean", "sd", "q05", "q95"], ".4f"))


def _why_none(fit: str, hypotheses: bool, samples: bool) -> str:
    if hypotheses:
        return f"In {fit!r} nobody holds a single hypothesis. That needs a fit with --decision sample."
    held = " For the hypotheses that each held, add --hypotheses." if samples else ""
    return f"In {fit!r} everyone is alike. Results for each need a fit with --vary or --classes.{held}"


def _print_classes(frame: "pd.DataFrame") -> None:
    wide = frame.pivot_table("probability", "participant", "class", sort=False).add_prefix("class ")
    print_table(wide.reset_index(), dict.fromkeys(wide.columns, ".3f"))
