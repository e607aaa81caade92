"""Read attributes of participants as covariates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.assembly import Model
from lotfit.model.grammar import Grammar
from lotfit.model.population.covariates import Covariate
from lotfit.model.responses import ResponseTable
from lotfit.specs.settings import FitSettings
from lotfit.text import as_number, listed, quoted

# "None" is left out, since it is often a real answer.
_GAPS = ("", "na", "n/a", "nan", "null", "<na>")
_MOST_NAMED = 10


def model_of(settings: FitSettings, grammar: Grammar, table: ResponseTable, kept: np.ndarray) -> Model:
    return settings.model(grammar, table.are_ratings, read_covariates(table, kept, settings.covariate))


def read_covariates(
    table: ResponseTable, kept: np.ndarray, attributes: Sequence[str], known: Sequence[Covariate] = ()
) -> list[Covariate]:
    """Read the kept participants' values. An attribute that is among the `known` is coded as it is there."""
    coded = {covariate.attribute: covariate for covariate in known}
    values = {name: _values(table, kept, name) for name in attributes}
    return [
        coded[name].among(own) if name in coded else Covariate.of(name, own) for name, own in values.items()
    ]


def _values(table: ResponseTable, kept: np.ndarray, attribute: str) -> dict[str, float | str]:
    if attribute not in table.attributes:
        available = listed(table.attributes.columns, most=100) or "none"
        raise InputError(
            f"There is no attribute {attribute!r} to use as a covariate. The dataset has {available}."
        )
    if not table.participants:
        raise InputError(
            "A covariate describes participants, but these data are counts or name no participants."
        )
    pairs = pd.DataFrame({"person": table.rows["participant"], "value": table.attributes[attribute]})[kept]
    pairs = pairs.drop_duplicates().sort_values("person", kind="stable")
    pairs["person"] = np.array(table.participants, object)[pairs["person"]]
    is_text = pairs["value"].dtype != float
    subject = f"The covariate {attribute!r}"
    given = pairs[pairs["value"].notna() & ~pairs["value"].astype(str).str.lower().isin(_GAPS)]
    if len(lacking := pairs["person"][~pairs["person"].isin(given["person"])].unique()):
        raise InputError(f"{subject} has no value for {_who(lacking)}. Fill it in, or exclude them.")
    if len(several := given["person"][given["person"].duplicated()].unique()):
        raise InputError(f"{subject} must have one value for each person, but has more for {_who(several)}.")
    if is_text:
        _refuse_mostly_numbers(subject, given)
    return dict(zip(given["person"].tolist(), given["value"].tolist(), strict=True))


def _refuse_mostly_numbers(subject: str, given: pd.DataFrame) -> None:
    words = given[given["value"].str.replace(",", ".").map(as_number).isna()]
    if 2 * len(words) >= len(given):
        return
    if words.empty:
        cause = f"some are written like codes, among {listed(given['value'].unique(), 5)}"
    else:
        cause = f"of values such as {quoted(words['value'].iloc[0])}, from {_who(words['person'])}"
    raise InputError(
        f"{subject} is mostly numbers, but was stored as text because {cause}. "
        "Mend the values and import the data again."
    )


def _who(participants: Sequence[str]) -> str:
    return f"participant{'s' if len(participants) > 1 else ''} {listed(participants, _MOST_NAMED)}"
