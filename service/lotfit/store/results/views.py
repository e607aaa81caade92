"""The public views, as DataFrames."""

from typing import Any

import pandas as pd

from lotfit.store.database import Database
from lotfit.store.sql import read_frame

_BY_EXAMPLES = "cardinality(examples), examples, cardinality(negatives), negatives"
_ORDERS = {
    "class_estimates": "position",
    "comparison_folds": "fold, log_score DESC, fit",
    "comparisons": "log_score DESC, fit",
    "datasets": "created_at",
    "design_attributions": "position, responses, stimuli",
    "design_gains": "baseline",
    "design_sequences": "sequence, trial, position",
    "design_stimuli": f"{_BY_EXAMPLES}, target",
    "fit_chains": "chain",
    "fit_coverage": _BY_EXAMPLES,
    "fit_summaries": "stage",
    "fit_warnings": "position",
    "hypotheses": "hypothesis",
    "jobs": "created_at, name",
    "object_predictions": "sequence, trial, position",
    "participant_classes": "position",
    "participant_estimates": "position",
    "participant_hypotheses": "position",
    "population_estimates": "position",
    "power_curves": "position, participants",
    "power_estimates": "participants, position",
    "predictions": f"{_BY_EXAMPLES}, target",
    "recoveries": "position",
    "recovery_replicates": "replicate, position",
    "response_predictions": "sequence, trial, position, choice_number",
    "search_chains": _BY_EXAMPLES,
    "space_objects": "bit",
    "trial_hypotheses": "sequence, trial, rank",
}


def read_view(database: Database, view: str, **equal: Any) -> pd.DataFrame:
    """Return the rows in which the named columns have these values, without those columns."""
    conditions = " AND ".join(f"{column} = %({column})s" for column in equal) or "true"
    order = f"ORDER BY {_ORDERS[view]}" if view in _ORDERS else ""
    frame = read_frame(database, f"SELECT * FROM public.{view} WHERE {conditions} {order}", equal)
    # An input's position is its own, but any other serves only to order the rows.
    ordering = ["choice_number"] if "label" in frame else ["position"]
    return frame.drop(columns=[*equal, *ordering], errors="ignore")
