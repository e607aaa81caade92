"""A model in words, for the command line and the report alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.parameters import EXEMPLAR, NOISE, Label
from lotfit.query.results import FitResults
from lotfit.specs.details import DatasetDetail
from lotfit.text import counted
from lotfit.version import ALGORITHM_VERSION

JOINT_SCORE = (
    "Where people differ or each sample a hypothesis, the log score is of the joint probability of each "
    "person's answers, and gains by explaining how they hang together, which r2_cells cannot see."
)

USE = "Use is a rule's share of its nonterminal's uses, among the hypotheses that are not empty."

# What a fit's intervals generalise over, as it follows the word "intervals".
GENERALISING = {
    "participants": "over participants",
    "stimuli": "over stimuli",
    "independent": "for independent responses",
}
_MEANINGS = {
    "participants": "generalise over participants",
    "stimuli": "generalise over stimuli",
    "independent": "take the responses as independent, and so do not generalise to other people",
}
# How the results of algorithm version 1 differ from today's, by the kind of job.
_FIRST_METHOD = {
    "fit": ", whose intervals take responses as independent, and whose chains ran for a fixed length",
    "recovery": ", which simulated people who differ only as the model allows",
    "power": ", whose errors for rare rules may be far too small",
}
_NOISE_NAMES = [parameter.name for parameter in NOISE]


def interval_note(intervals: str) -> str:
    return f"The 90% intervals {_MEANINGS[intervals]}."


def method_notes(kind: str, record: Mapping[str, Any]) -> list[str]:
    """Say by which method a result was made, unless it is today's."""
    if (version := record["algorithm_version"]) >= ALGORITHM_VERSION:
        return []
    method = _FIRST_METHOD.get(kind, "") if version == 1 else ""
    return [
        f"This was made by lotfit {record['lotfit_version']} with algorithm version {version}{method}. "
        "Ask for it again to have today's method."
    ]


def baseline_notes(scores: pd.DataFrame) -> list[str]:
    """`scores` has a fit's rows of the view `fit_summaries`."""
    at_map = scores.set_index("stage").loc["map"]
    is_worse = round(at_map["log_score"], 4) < round(at_map["baseline"], 4)
    return ["The model predicts these responses less well than the baseline, a constant, does."] * bool(
        is_worse
    )


def score_notes(models: Iterable[Model]) -> list[str]:
    """What a reader must know who sees these models' log_score beside their r2_cells."""
    notes = [
        note
        for model in models
        for note in (JOINT_SCORE * model.needs_participants, model.responding.score_note)
    ]
    return list(dict.fromkeys(filter(None, notes)))


def describe_shown(facts: Any) -> str:
    """Take a dataset's facts, by name."""
    return (
        counted(facts["sequences"], "sequence")
        if facts.get("sequences")
        else counted(facts["example_sets"], "example set")
    )


def describe_stimuli(dataset: DatasetDetail) -> str:
    return f"{describe_shown(dataset.universe.facts(dataset.stimuli))} of {dataset.universe}"


def describe_noise(model: Model) -> str:
    """A guess that is not fitted is uniform, if there are more than two choices."""
    noise = {
        name: EXEMPLAR if model.chosen.get(name) == EXEMPLAR else model.named[name] for name in _NOISE_NAMES
    }
    if model.universe.choices.guess.parts and not isinstance(noise["guess"], str):
        noise["guess"] = "uniform"
    return ", ".join(f"{name} {value}" for name, value in noise.items())


def is_noise(parameter: str) -> bool:
    return parameter.partition("_")[0] in _NOISE_NAMES


def overview(fit: FitResults) -> list[str]:
    """Say in a few sentences what was fitted to what, and how well the chains mixed."""
    record = fit.record()
    removals = fit.exclusions()
    settings = record["settings"]
    responses = counted(fit.scores()["responses"].iloc[0], "response")
    calls = fit.model.grammar.calls
    primitives = f" with the primitives of {calls.file} (SHA-256 {calls.sha256[:12]})" if calls else ""
    lines = [f"Grammar {record['grammar']}{primitives}, fitted to {responses} of {record['dataset']}."]
    if settings["exclude"]:
        gone = removals.loc[removals["whole"].astype(bool), "participant"].count()
        people = f" ({counted(gone, 'participant')})" if gone else ""
        lines.append(f"Excluded: {', then '.join(settings['exclude'])}{people}.")
    if phrases := fit.model.departures():
        lines.append(f"Model: {'; '.join(phrases)}.")
    lines.append(f"Noise: {describe_noise(fit.model)}.")
    if record["summed"]:
        lines.append(space_error(fit))
    elif record["searched"]:
        lines.append("The hypotheses are those that a search found, and not the whole grammar.")
    chains = counted(settings["chains"], "chain")
    sampling = f"{settings['sampler'].upper()}: {chains} of {fit.chains()['draws'].max():,} draws"
    r_hat, ess = worst_mixing(fit)
    sampling += f", largest R-hat {r_hat:.3f}" * pd.notna(r_hat) + f", least bulk ESS {ess:,.0f}" * pd.notna(
        ess
    )
    return [*lines, f"{sampling}.", interval_note(record["intervals"]), *method_notes("fit", record)]


def space_error(fit: FitResults) -> str:
    """Say how well a space that is summed by meaning stands for its grammar."""
    record = fit.record()
    grammar = fit.model.grammar
    if not record["searched"]:
        has_every_size = not grammar.is_limit_firm and getattr(fit.space(), "has_every_size", False)
        sizes = "every size" if has_every_size else f"up to {grammar.max_nodes} nodes"
        return f"The trees of {sizes} are summed exactly."
    others = "fresh chains over" if grammar.universe.has_search else "other samples of"
    return (
        f"At the MAP, q differs from that of {others} the whole grammar by {record['q_error']:.3f} "
        f"(root mean square), after allowing for their own noise of {record['q_noise']:.3f}."
    )


def sampled(fit: FitResults) -> pd.DataFrame:
    """Return the numbers of the summary and then of the population, in the order of the fit's draws."""
    columns = ["map", "mean", "sd", "q05", "q95", "r_hat", "ess_bulk"]
    return pd.concat(
        [table[columns].astype(float) for table in (fit.summary(), fit.population())], ignore_index=True
    )


def worst_mixing(fit: FitResults) -> tuple[float, float]:
    """Return the largest R-hat and the least bulk ESS, which are NaN if nothing was sampled."""
    estimates = sampled(fit)
    return estimates["r_hat"].max(), estimates["ess_bulk"].min()


def groups(summary: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Each nonterminal's estimates, largest first, then the noise, and then the other parameters."""
    rules = summary.groupby("nonterminal", sort=False)
    found = [(str(name), part.sort_values("mean", ascending=False, kind="stable")) for name, part in rules]
    named = summary[summary["nonterminal"].isna()]
    noise = named["rule"].map(is_noise).astype(bool)
    others = [("Fitted noise", named[noise]), ("Fitted parameters", named[~noise])]
    return found + [(title, rows) for title, rows in others if len(rows)]


def population_labels(population: pd.DataFrame) -> list[Label]:
    return [
        Label(None, row["parameter"], row.get("class"), term if pd.notna(term := row.get("term")) else None)
        for row in population.to_dict("records")
    ]


def side_by_side(population: pd.DataFrame) -> pd.DataFrame:
    """Order the rows for reading: the shares first, and then each parameter's classes or terms together."""
    names = population["parameter"]
    place = pd.Series(pd.factorize(names)[0], names.index).mask(names == "share", -1)
    keys = ["place", "class"] if "class" in population else ["place"]
    return population.assign(place=place).sort_values(keys, kind="stable").drop(columns="place")
