"""Print the demo's results beside the true values that its data were simulated from."""

from typing import Any

import pandas as pd

from lotfit.cli.fit_summary import SCORE_FORMATS, interval
from lotfit.cli.output import print_heading, print_table, print_text
from lotfit.cli.plain import visible
from lotfit.cli.summaries import print_warnings

_RULES_SHOWN = 12


def print_demo(outcome: dict[str, Any]) -> None:
    truth, fits = outcome["provenance"]["simulated"], outcome["fits"]
    guessers, excluded = truth["random_participants"], fits[0]["excluded_participants"]
    caught = len(set(guessers) & set(excluded))
    print()
    print_heading("A simulated experiment")
    print_text(
        f"No people took part: {outcome['responses']:,} responses of {outcome['participants']} participants "
        f"were simulated from the {truth['grammar']} grammar, and {len(guessers)} of the participants "
        f"answered at random. Excluding the {len(excluded)} least typical caught {caught} of those."
    )
    print()
    print_heading("True against recovered rule probabilities")
    _print_recovery(outcome["recovered"])
    print()
    print_heading("How well each grammar fits, at its MAP")
    scores = pd.concat(fit["scores"].assign(grammar=fit["grammar"]) for fit in fits)
    columns = ["grammar", "log_score", "baseline", "r2_cells", "noise_ceiling", "r2_binned"]
    print_table(scores.loc[scores["stage"] == "map", columns], SCORE_FORMATS)
    print_warnings([f"{fit['grammar']}: {warning}" for fit in fits for warning in fit["warnings"]])
    print(f"\nReport: {visible(str(outcome['report']))}")
    print("For your own data, run: lotfit analyze FILE")


def _print_recovery(rules: pd.DataFrame) -> None:
    shown = rules.loc[rules["truth"].nlargest(_RULES_SHOWN).index]
    table = shown[["rule", "truth", "mean"]].set_axis(["rule", "true", "recovered"], axis=1)
    table["90% interval"] = interval(shown, "q05", "q95")
    print_table(table, {"true": ".4f", "recovered": ".4f"})
    largest = (rules["mean"] - rules["truth"]).abs().max()
    held = rules["truth"].between(rules["q05"], rules["q95"]).sum()
    print_text(
        f"Over all {len(rules)} rules, the largest error is {largest:.4f}, "
        f"and {held} of the 90% intervals hold the truth."
    )
