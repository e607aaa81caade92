"""Whether a rerun's numbers agree with a bundle's."""

import io
import math
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from lotfit.query.results import FitResults, StudyResults
from lotfit.text import as_number, counted, listed
from lotfit.writing.spreadsheet import write_csv

EXACT, CLOSE, DIFFERS = "exact", "agrees", "differs"

# A fit has hundreds of numbers, and the errors are themselves estimates. Chance seldom takes one this far.
MOST_ERRORS = 5
# What no sampler has a part in still depends on where the optimiser stops, and on the processor's rounding.
_TOLERANCE = 1e-4
_ROUNDING = 1e-10

# Tables as their files spell them.
Texts = Mapping[str, pd.DataFrame]

# The numbers that have no Monte Carlo error, by table, with the columns that name a row.
_SETTLED = {
    "scores": (["stage"], ["responses", "log_score", "r2_cells", "noise_ceiling"]),
    "exclusions": (["criterion", "participant"], ["responses"]),
    "comparison": (["fit"], ["responses", "log_score", "r2_cells", "log_score_difference_se"]),
}
# For each column of a fit's estimates, the statistic whose Monte Carlo error measures it, and the least that
# this error is taken to be. That is its size for normal draws, in units of their mean's error.
_SAMPLED: dict[str, tuple[dict, float]] = {
    **dict.fromkeys(["mean", "map"], ({"method": "mean"}, 0.0)),
    **dict.fromkeys(["sd", "clustered_se"], ({"method": "sd"}, 0.71)),
    **{f"q{percent:02}": ({"method": "quantile", "prob": percent / 100}, 2.11) for percent in (5, 95)},
}

# The columns whose definitions were corrected after algorithm version 1, and those of a refined fit that
# have since gained the error of its sums.
_REDEFINED = re.compile(r"clustered_.*|flag|log_likelihood|r2_cells_difference(_se)?")
_WIDENED = re.compile(r"(p_)?(sd|q05|q95)")


class Gap(NamedTuple):
    """A number that differs, by so many Monte Carlo `errors`. They are infinite if it has none."""

    errors: float
    what: str


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    write_csv(frame, text := io.StringIO())
    return read_text(text.getvalue())


def read_text(csv: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(csv), dtype=str, keep_default_na=False)


def unchanged_since_version_1(tables: Texts, is_refined: bool) -> Texts:
    """Keep what algorithm version 1 and today's define alike. Then r² had no sign, and a ceiling no floor."""
    kept = {}
    for name, table in tables.items():
        changed = [
            column
            for column in table
            if _REDEFINED.fullmatch(column) or is_refined and _WIDENED.fullmatch(column)
        ]
        kept[name] = table.drop(columns=changed)
        for column in table.columns.intersection(["r2_cells", "r2_binned"]):
            kept[name][column] = table[column].str.removeprefix("-")
        if "noise_ceiling" in table:
            kept[name]["noise_ceiling"] = table["noise_ceiling"].replace("^-.*", "0.0", regex=True)
    return kept


def judge(then: Texts, now: Texts, rerun: FitResults | StudyResults) -> dict[str, object]:
    """Return the verdict, with the largest difference in Monte Carlo errors and the number that has it."""
    # A recovery's summary is added up by the database, in any order, from replicates that are compared too.
    is_same = all(_same(table, now.get(name)) for name, table in then.items() if name != "recovery")
    try:
        gaps = list(_gaps(then, now, rerun)) if not is_same or "recovery" in then else []
    except (KeyError, ValueError):
        gaps = [Gap(math.inf, "the tables have other rows or columns")]
    errors, furthest = max(gaps, default=Gap(0.0, ""))
    if is_same and errors < _TOLERANCE:
        return {"verdict": EXACT, "mc_errors": 0.0, "furthest": None}
    verdict = CLOSE if errors <= MOST_ERRORS else DIFFERS
    return {
        "verdict": verdict,
        "mc_errors": errors if errors < math.inf else math.nan,
        "furthest": furthest or None,
    }


def conclusion(verdicts: pd.DataFrame) -> str:
    differing = verdicts.loc[verdicts["verdict"] == DIFFERS, "job"]
    if len(differing):
        found = f"The numbers of {listed(differing)} differ by more than chance and rounding explain."
    elif (verdicts["verdict"] == EXACT).all():
        found = "The numbers agree exactly."
    else:
        errors = verdicts["mc_errors"].max()
        found = f"The numbers are not identical, but agree to within {errors:.1f} Monte Carlo errors."
    if reused := int(verdicts["reused"].sum()):
        found += (
            f" This store already held the computation of {counted(reused, 'job')}. "
            "To have everything computed afresh, use an empty store."
        )
    return found


def _same(then: pd.DataFrame, now: pd.DataFrame | None) -> bool:
    """A later lotfit may have more columns."""
    if now is None or not set(then.columns) <= set(now.columns):
        return False
    old, new = (table[then.columns].sort_values(list(then)).to_numpy() for table in (then, now))
    if old.shape != new.shape:
        return False
    # Under new ids, sums over participants or sequences run in another order, which changes the last digits.
    unlike = old != new
    first, second = (list(map(as_number, texts[unlike])) for texts in (old, new))
    return np.allclose(first, second, _ROUNDING, _ROUNDING)


def _gaps(then: Texts, now: Texts, rerun: FitResults | StudyResults) -> Iterator[Gap]:
    if "folds" in then and not _same(then["folds"], now["folds"]):
        yield Gap(math.inf, "the folds")
    for name in then.keys() & _SETTLED.keys():
        keys, columns = _SETTLED[name]
        old, new = _aligned(then[name].sort_values(keys), now[name].sort_values(keys), keys)
        for column in columns:
            far = ~np.isclose(_numbers(old, column), _numbers(new, column), 0, _TOLERANCE, equal_nan=True)
            yield from _measured(old[far], new[far], keys, column, np.zeros(far.sum()))
    if not isinstance(rerun, StudyResults):
        yield from _gaps_in_estimates(then, now, rerun.drawn_reported())
    elif rerun.kind == "recovery":
        old, new = _aligned(then["recovery"], now["recovery"], keys := ["nonterminal", "rule"])
        yield from _measured(
            old, new, keys, "bias", np.hypot(_numbers(old, "bias_se"), _numbers(new, "bias_se"))
        )


def _gaps_in_estimates(then: Texts, now: Texts, draws: np.ndarray) -> Iterator[Gap]:
    """Both runs had the same settings, so their difference has √2 times the rerun's error."""
    from arviz_stats.base import array_stats

    parts = [name for name in ("estimates", "population") if name in then or name in now]
    old, new = (pd.concat([tables[name] for name in parts]).fillna("") for tables in (then, now))
    keys = [name for name in ("nonterminal", "rule", "parameter", "class", "term") if name in old]
    # Classes are numbered by size, but listed in the order in which the search for the mode left them.
    places = {tuple(row): at for at, row in enumerate(old[keys].to_numpy())}
    if len(old) != len(new):
        raise ValueError
    old = old.iloc[[places[tuple(row)] for row in new[keys].to_numpy()]]
    if new.empty:
        return
    with np.errstate(all="ignore"):
        effective = array_stats.ess(draws, chain_axis=0, draw_axis=1, method="tail", prob=(0.05, 0.95))
        of_normal_mean = draws.std(axis=(0, 1)) / np.sqrt(effective)
    for column, (statistic, if_normal) in _SAMPLED.items():
        if column not in old:
            continue
        with np.errstate(all="ignore"):
            errors = array_stats.mcse(draws, chain_axis=0, draw_axis=1, **statistic)
            # That of an sd or a quantile rests on a few draws, and may by chance be far too small.
            errors = math.sqrt(2) * np.fmax(errors, if_normal * of_normal_mean)
        yield from _measured(old, new, keys, column, errors)


def _aligned(old: pd.DataFrame, new: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    if old[keys].to_numpy().tolist() != new[keys].to_numpy().tolist():
        raise ValueError
    return old, new


def _numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    return np.array([float(text or "nan") for text in frame[column]])


def _measured(
    old: pd.DataFrame, new: pd.DataFrame, keys: list[str], column: str, errors: np.ndarray
) -> Iterator[Gap]:
    rows = zip(
        old[keys].to_numpy().tolist(), _numbers(old, column), _numbers(new, column), errors, strict=True
    )
    for name, first, second, error in rows:
        if not np.isclose(first, second, 1e-12, 1e-15, equal_nan=True):
            size = abs(first - second) / error if error > 0 and np.isfinite(first - second) else math.inf
            yield Gap(
                float(size), f"{column} of {' '.join(filter(None, name))}: {first:.6g}, and now {second:.6g}"
            )
