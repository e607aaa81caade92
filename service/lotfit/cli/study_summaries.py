"""The results of jobs other than fits."""

from typing import Any

import pandas as pd

from lotfit.cli.output import print_heading, print_table, print_text
from lotfit.query.results import StudyResults, Table
from lotfit.query.tables import table_of
from lotfit.query.wording import Labels
from lotfit.specs.comparison import describe_holdout
from lotfit.studies import Search
from lotfit.text import counted

_WORST_SETS = 5


def space_of(search: Search) -> dict[str, Any]:
    (sizes,) = search._of_space("spaces")[["searched", "hypotheses", "extensions"]].to_dict("records")
    return {"space": search.space, **sizes, "coverage": search.coverage()}


def print_search(record: dict[str, Any]) -> None:
    print_heading(record["search"])
    sizes = f"{record['hypotheses']:,} hypotheses with {counted(record['extensions'], 'extension')}"
    print_text(f"Space {record['space']} holds {sizes}.")
    chains = record["coverage"]
    if not record["searched"]:
        print_text("The grammar is enumerated, so none is missing.")
        return
    print_text(
        f"Median coverage of {counted(len(chains), 'example set')}: {chains['coverage'].median():.3f}. "
        "The least covered:"
    )
    print()
    print_table(chains.nsmallest(_WORST_SETS, "coverage"), {"steps": ",", "coverage": ".3f"})


def print_comparison(record: dict[str, Any]) -> None:
    scores, settings = record["scores"], record["settings"]
    best = scores.iloc[0]
    print_heading(record["comparison"])
    held_out = describe_holdout(settings["holdout"])
    print_text(f"Scores on held-out {held_out}: {settings['folds']} folds, {best['responses']:,} responses.")
    print()
    columns = [scores["fit"]]
    for score, decimals in (("log_score", 4), ("r2_cells", 3)):
        gaps = [
            None
            if row["fit"] == row["best_fit"] or pd.isna(row[f"{score}_difference"])
            else f"{row[f'{score}_difference']:+.{decimals}f} ({row[f'{score}_difference_se']:.{decimals}f})"
            for row in scores.to_dict("records")
        ]
        columns += [scores[score], pd.Series(gaps, scores.index, name="vs best (SE)")]
    print_table(pd.concat(columns, axis=1), {"log_score": ".4f", "r2_cells": ".3f", "vs best (SE)": "s"})
    print()
    print_text(f"A constant prediction has a log_score of {best['baseline_log_score']:.4f}.")
    if pd.notna(best["noise_ceiling"]):
        print_text(f"The noise ceiling of r2_cells is {best['noise_ceiling']:.3f}.")


def print_recovery(record: dict[str, Any]) -> None:
    estimates = record["estimates"]
    print_heading(record["recovery"])
    print_text(f"Estimates against the truth in {counted(record['settings']['replicates'], 'simulation')}.")
    print()
    formats = {"bias": "+.4f", "bias_se": ".4f", "rmse": ".4f", "covered_90": ".0%"}
    print_table(estimates.drop(columns="replicates"), formats)
    print()
    print_text(f"The 90% intervals held the truth {estimates['covered_90'].mean():.1%} of the time.")
    for note in record["notes"]:
        print_text(note)


def print_main_table(record: dict[str, Any]) -> None:
    kind, tables = (
        next(iter(record)),
        {key: value for key, value in record.items() if isinstance(value, pd.DataFrame)},
    )
    study = StudyResults(record[kind], kind, record, tables, record["notes"])
    print_heading(study.name)
    print_worded(table_of(study, Labels(are_raw=True)))


def print_worded(table: Table) -> None:
    print_text(table.caption)
    print()
    indent, blanks = "  " * any(len(row) == 1 for row in table.rows), [""] * (len(table.headers) - 1)
    rows = [[indent + name, *cells] if cells else [name, *blanks] for name, *cells in table.rows]
    print_table(pd.DataFrame(rows, columns=table.headers))
    print()
    for note in table.notes:
        print_text(note)
