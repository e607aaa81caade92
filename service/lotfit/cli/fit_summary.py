"""A fit's estimates, scores and warnings."""

from typing import Any

import pandas as pd

from lotfit.cli.output import print_heading, print_table, print_text
from lotfit.fit import Fit
from lotfit.query.description import (
    USE,
    baseline_notes,
    is_noise,
    overview,
    population_labels,
    side_by_side,
)

SCORE_FORMATS = {
    **{"responses": ",", "log_likelihood": ",.1f", "log_score": ".4f", "baseline": ".4f"},
    **dict.fromkeys(["r2_cells", "noise_ceiling", "r2_binned"], ".3f"),
}
_SCORES = ["stage", "log_likelihood", "log_score", "baseline", "r2_cells", "noise_ceiling", "r2_binned"]


def results_of(fit: Fit) -> dict[str, Any]:
    stored, coverage, removals = fit._results(), fit.coverage(), fit.exclusions()
    model, space = stored.model, stored.record()
    medians = {stage: coverage[f"coverage_{stage}"].median() for stage in ("initial", "map")}
    return {
        "dataset": fit.dataset,
        "grammar": fit.grammar,
        "excluded_participants": removals.loc[removals["whole"].astype(bool), "participant"]
        .dropna()
        .tolist(),
        "intervals": space["intervals"],
        "overview": overview(stored),
        "model": model.departures(),
        "estimates": fit.summary(),
        "population": fit.population(),
        "population_notes": model.population.notes(),
        "scores": fit.scores(),
        "score_notes": fit._score_notes(),
        "median_coverage": medians if len(coverage) else None,
        "space_error": {name: space[name] for name in ("q_error", "q_noise")} if space["summed"] else None,
        "divergences": int(fit.chains()["divergences"].sum()),
        "warnings": fit.warnings(),
    }


def share(value: float) -> str:
    """Format a probability to four decimals, or as 3e-05 if a positive value would print as 0.0000."""
    return f"{value:.0e}" if 0 < value < 0.00005 else f"{value:.4f}"


def interval(frame: pd.DataFrame, low: str, high: str, between: str = "–") -> pd.Series:
    ends = zip(frame[low], frame[high], strict=True)
    texts = [f"{share(first)}{between}{share(last)}" for first, last in ends]
    return pd.Series(texts, frame.index, name="90% interval")


def print_fit(record: dict[str, Any]) -> None:
    print_heading(record["fit"])
    for line in record["overview"]:
        print_text(line)
    estimates = record["estimates"]
    kinds = estimates["rule"].map(lambda name: "noise" if is_noise(name) else "parameter")
    for title, rows in estimates.groupby(estimates["nonterminal"].fillna(kinds), sort=False):
        print()
        _print_estimates(str(title), rows, estimates["rule"].str.len().max() + 2)
    if len(record["population"]):
        print()
        _print_population(record["population"])
        print_text(" ".join(record["population_notes"]))
    print()
    print_table(record["scores"][_SCORES], SCORE_FORMATS)
    for note in baseline_notes(record["scores"]):
        print_text(note)
    if (coverage := record["median_coverage"]) and not record["space_error"]:
        print_text(f"Median coverage: {coverage['initial']:.3f} initial, {coverage['map']:.3f} at the MAP.")


def _print_estimates(title: str, rows: pd.DataFrame, width: int) -> None:
    rows = rows.sort_values("mean", ascending=False, kind="stable")
    columns = [
        rows["rule"].where(rows["flag"].isna(), rows["rule"] + " *").rename(title.ljust(width)),
        *(rows[name].map(share) for name in ("initial", "map", "mean")),
        interval(rows, "q05", "q95"),
    ]
    if has_use := rows["use"].notna().any():
        columns += [rows["use"].map(share), interval(rows, "use_q05", "use_q95")]
    print_table(pd.concat(columns, axis=1), dict.fromkeys(["initial", "map", "mean", "use"], "s"))
    _print_flags(rows["rule"], rows["flag"])
    if has_use:
        print_text(USE, indent="  ")


def _print_population(population: pd.DataFrame) -> None:
    rows = side_by_side(population)
    # An effect may be negative, and then a dash between the ends would read as a sign.
    between = " to " if "term" in rows else "–"
    columns = [
        rows["parameter"].where(rows["flag"].isna(), rows["parameter"] + " *"),
        rows.filter(["class", "term"]),
        *(rows[name].map(share) for name in ("map", "mean")),
        interval(rows, "q05", "q95", between),
    ]
    print_table(pd.concat(columns, axis=1), dict.fromkeys(["map", "mean"], "s"))
    _print_flags(pd.Series([label.title for label in population_labels(rows)], rows.index), rows["flag"])


def _print_flags(names: pd.Series, flags: pd.Series) -> None:
    for flag, flagged in names.groupby(flags, sort=False):
        print_text(f"{', '.join(flagged)}: {flag}.", indent="* ")
