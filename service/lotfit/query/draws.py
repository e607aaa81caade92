"""Convert draws of shape (chains, draws, estimates) to thinned arrays, DataFrames and ArviZ data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lotfit.errors import LotfitError
from lotfit.model.parameters import Label

if TYPE_CHECKING:
    from xarray import DataTree


def thinned(draws: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced draws, with shape (draws, estimates)."""
    length = draws.shape[0] * draws.shape[1]
    return draws[np.divmod(np.linspace(0, length - 1, min(count, length)).astype(int), draws.shape[1])]


def to_frame(summary: pd.DataFrame, values: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    chain, draw, estimate = np.indices(values.shape, dtype=np.int32).reshape(3, -1)
    padded = np.pad(
        weights, [(0, 0), (0, 0), (0, values.shape[2] - weights.shape[2])], constant_values=np.nan
    )
    names = {
        name: pd.Categorical(summary[name], summary[name].dropna().unique())[estimate]
        for name in ("nonterminal", "rule")
    }
    columns = {"chain": chain, "draw": draw, **names, "weight": padded.ravel(), "probability": values.ravel()}
    return pd.DataFrame(columns, copy=False)


def to_wide(labels: Sequence[Label], values: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Return a row for each draw, counted from 1 as in R's posterior package, and a column for each label."""
    chain, iteration = np.indices(values.shape[:2]).reshape(2, -1) + 1
    places = pd.DataFrame({".chain": chain, ".iteration": iteration, ".draw": np.arange(len(chain)) + 1})
    names = list(map(column_name, labels))
    names += [f"lambda.{label.parameter}" for label in labels[: weights.shape[2]]]
    drawn = np.concatenate([values, weights], axis=2).reshape(len(chain), len(names))
    return pd.concat([places, pd.DataFrame(drawn, columns=names)], axis=1)


def column_name(label: Label) -> str:
    """Name an estimate in one word, as in Math.even, Math.even.class2 or lapse.sd."""
    return label.parameter + (
        f".class{label.class_}" if label.class_ else f".{label.term}" if label.term else ""
    )


def rule_labels(summary: pd.DataFrame) -> list[str]:
    """Name each estimate by its rule, with the nonterminal only where two would share a name."""
    shared = summary["rule"].duplicated(keep=False) & summary["nonterminal"].notna()
    rows = zip(summary["nonterminal"], summary["rule"], shared, strict=True)
    return [f"{nonterminal}.{rule}" if is_shared else rule for nonterminal, rule, is_shared in rows]


def to_arviz(
    summary: pd.DataFrame,
    values: np.ndarray,
    weights: np.ndarray,
    labels: Sequence[Label],
    diverged: np.ndarray,
) -> "DataTree":
    """`values` holds the summary's estimates and then any of the population's. `labels` names them all."""
    from arviz_base import from_dict

    rules = weights.shape[2]
    names = rule_labels(summary)
    named = {names[at]: values[..., at] for at in range(rules, len(names))}
    posterior = {"theta": values[..., :rules], "lambda": weights, **named}
    if further := [label._replace(name=label.parameter).title for label in labels[len(names) :]]:
        posterior["population"] = values[..., len(names) :]
    return from_dict(
        {"posterior": posterior, "sample_stats": {"diverging": diverged}},
        coords={"rule": names[:rules], "estimate": further},
        dims={"theta": ["rule"], "lambda": ["rule"], "population": ["estimate"]},
    )


def with_log_likelihood(
    tree: "DataTree", values: np.ndarray, participants: Sequence[str], step: int
) -> "DataTree":
    """Add `values`, of shape (chains, draws, participants), which are for every `step`th draw of the tree."""
    from arviz_base import dict_to_dataset

    tree = tree.isel(draw=slice(None, None, step))
    coords = {"participant": list(participants), "draw": tree["posterior"]["draw"].to_numpy()}
    tree["log_likelihood"] = dict_to_dataset(
        {"responses": values}, coords=coords, dims={"responses": ["participant"]}
    )
    return tree


def for_installed_arviz(tree: "DataTree") -> Any:
    try:
        import arviz
    except ModuleNotFoundError:
        raise LotfitError("ArviZ is not installed. Install it with: pip install arviz") from None
    return arviz.InferenceData.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
