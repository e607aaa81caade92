"""A job's main results as a table of words and rounded numbers, for a paper or a notebook."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from lotfit.query import cautions, description
from lotfit.query.differences import difference, difference_note
from lotfit.query.planning import design_table, power_table
from lotfit.query.results import FitResults, StudyResults, Table
from lotfit.query.side_by_side import MOST_MOVED, SCORES, SideBySide
from lotfit.query.wording import UNDEFINED, Labels, number
from lotfit.specs.comparison import describe_holdout
from lotfit.text import counted


class _Flags:
    """The reasons for which estimates are marked with a dagger."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = {}

    def mark(self, name: str, *flags: Any) -> str:
        given = [flag for flag in flags if isinstance(flag, str)]
        for flag in given:
            self._names.setdefault(flag, {})[name] = None
        return " †" * bool(given)

    def notes(self) -> list[str]:
        return [f"† {', '.join(names)}: {flag}." for flag, names in self._names.items()]


def table_of(results: FitResults | StudyResults, labels: Labels) -> Table:
    tables = {"comparison": _scores, "recovery": _recovered, "power": power_table, "design": design_table}
    if isinstance(results, StudyResults):
        table = tables[results.kind](results, labels)
    else:
        table = _estimates(results, labels)
    return table._replace(notes=[*table.notes, *cautions.as_notes([results])])


def _estimates(fit: FitResults, labels: Labels) -> Table:
    summary = fit.summary()
    population = description.side_by_side(fit.population())
    record = fit.record()
    has_use = bool(summary["use"].notna().any())
    flags = _Flags()

    def cells(name: str, row: Any) -> list[str]:
        use = ["", ""] * has_use
        if pd.notna(getattr(row, "use", None)):
            use = [_rounded(row.use), _interval(row.use_q05, row.use_q95)]
        return [name + flags.mark(name, row.flag), _rounded(row.mean), _interval(row.q05, row.q95), *use]

    def rows() -> Iterator[list[str]]:
        for title, group in description.groups(summary):
            yield [labels.name(title)]
            yield from (cells(labels.name(row.rule, row.nonterminal), row) for row in group.itertuples())
        if len(population):
            yield [labels.text("How people differ")]
            named = zip(description.population_labels(population), population.itertuples(), strict=True)
            yield from (cells(labels.estimate(label), row) for label, row in named)

    body = list(rows())
    headers = ["Estimate", "Mean", "90% interval", *["Use", "90% interval"] * has_use]
    notes = [description.interval_note(record["intervals"]), *fit.model.population.notes()]
    notes += flags.notes()
    notes += [*[description.USE] * has_use, *description.method_notes("fit", record)]
    caption = (
        f"Posterior means and intervals of {labels.text(fit.name)}. A rule's estimate is its probability."
    )
    return Table(caption, list(map(labels.text, headers)), body, notes)


def sweep_table(sweep: SideBySide, estimates: str | Iterable[str], labels: Labels) -> Table:
    flags = _Flags()
    columns = [
        (labels.name(key), [labels.text(str(own[key])) for own in sweep.settings])
        for key in sweep.settings[0]
    ]
    chosen = sweep.chosen(estimates)
    for label, by_fit in chosen:
        name = labels.estimate(label) + ", fitted" * (label.title in sweep.settings[0])
        cells = [
            f"{_rounded(row.mean)} {_interval(row.q05, row.q95)}{flags.mark(name, row.flag)}"
            if pd.notna(row.mean)
            else UNDEFINED
            for row in by_fit.itertuples()
        ]
        columns.append((name, cells))
    for (score, header), decimals in zip(
        {"responses": "Responses", **SCORES}.items(), (0, 4, 3), strict=True
    ):
        columns.append((labels.text(header), [number(value, decimals) for value in sweep.scores[score]]))
    caption = f"Posterior means, 90% intervals and scores of {counted(len(sweep.fits), 'fit')}."
    if not estimates and len(chosen) == MOST_MOVED < (count := sweep.estimates["estimate"].nunique()):
        caption += f" Of {count} estimates, it shows the {len(chosen)} whose means move furthest."
    notes = [sweep.interval_note(labels), *sweep.score_notes(), *flags.notes(), *cautions.as_notes([sweep])]
    headers, cells_by_column = zip(*columns, strict=True)
    return Table(caption, list(headers), list(map(list, zip(*cells_by_column, strict=True))), notes)


def difference_table(pair: SideBySide, level: float, labels: Labels) -> Table:
    flags, rows, names = _Flags(), [], pair.names(labels)
    summaries = [fit.summary() for fit in pair.fits]
    gaps = difference(pair.fits, level)
    for title, group in description.groups(gaps.assign(mean=gaps["first"] + gaps["second"])):
        rows.append([labels.name(title)])
        for row in group.itertuples():
            name = labels.name(row.rule, row.nonterminal)
            name += flags.mark(name, *(summary["flag"][row.Index] for summary in summaries))
            ends = f"[{number(row.low)}, {number(row.high)}]"
            rows.append([name, _rounded(row.first), _rounded(row.second), number(row.difference), ends])
    headers = [
        labels.text("Estimate"),
        *names,
        *map(labels.text, ["Difference", f"{100 * level:g}% interval"]),
    ]
    caption = f"Posterior means of {names[0]} and {names[1]}, and the first less the second."
    return Table(caption, headers, rows, [difference_note(level), *flags.notes(), *cautions.as_notes([pair])])


def _scores(comparison: StudyResults, labels: Labels) -> Table:
    def scored(row: dict[str, Any], score: str, decimals: int) -> list[str]:
        gap = row[f"{score}_difference"]
        error = row[f"{score}_difference_se"]
        has_gap = row["fit"] != row["best_fit"] and pd.notna(gap)
        return [
            number(row[score], decimals),
            f"{number(gap, decimals)} ({number(error, decimals)})" if has_gap else UNDEFINED,
        ]

    records = comparison.summary.to_dict("records")
    settings = comparison.record["settings"]
    rows = [
        [labels.text(row["fit"]), *scored(row, "log_score", 4), *scored(row, "r2_cells", 3)]
        for row in records
    ]
    best = records[0]
    held_out = describe_holdout(settings["holdout"])
    caption = (
        f"Scores on held-out {held_out}: {settings['folds']} folds, {counted(best['responses'], 'response')}."
    )
    ceiling = f" The noise ceiling of R² is {number(best['noise_ceiling'])}." * pd.notna(
        best["noise_ceiling"]
    )
    reference = (
        "Differences are from the top fit, with paired standard errors. "
        f"A constant prediction has a log score of {number(best['baseline_log_score'], 4)}.{ceiling}"
    )
    headers = ["Fit", "Log score", "Difference (SE)", "R² of cells", "Difference (SE)"]
    return Table(caption, list(map(labels.text, headers)), rows, [reference, *comparison.notes])


def _recovered(recovery: StudyResults, labels: Labels) -> Table:
    rows = []
    for title, group in recovery.summary.groupby(
        recovery.summary["nonterminal"].fillna("Others"), sort=False
    ):
        rows.append([labels.name(str(title))])
        for row in group.itertuples():
            bias = f"{number(row.bias, 4)} ({number(row.bias_se, 4)})"
            rows.append(
                [labels.name(row.rule, row.nonterminal), bias, number(row.rmse, 4), f"{row.covered_90:.0%}"]
            )
    simulated = counted(recovery.record["settings"]["replicates"], "simulated dataset")
    headers = ["Estimate", "Bias (SE)", "RMSE", "90% intervals that held the truth"]
    return Table(
        f"Estimates against the truth in {simulated}.", list(map(labels.text, headers)), rows, recovery.notes
    )


def _rounded(value: float) -> str:
    return "<0.001" if 0 < value < 0.0005 else number(value)


def _interval(low: float, high: float) -> str:
    return f"[{_rounded(low)}, {_rounded(high)}]"
