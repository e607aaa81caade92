"""A model in words, for the command line and the report alike."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.parameters import DEFAULTS, NOISE, Label
from lotfit.model.responses import describe_shown, shown_counts
from lotfit.model.universe.objects import Objects
from lotfit.query.results import FitResults
from lotfit.specs.details import DatasetDetail
from lotfit.text import counted, joined
from lotfit.version import ALGORITHM_VERSION

JOINT_SCORE = (
    "Where people differ or each sample a hypothesis, the log score is of the joint probability of each "
    "person's answers, and gains by explaining how they hang together, which r2_cells cannot see."
)
DENSITY_SCORE = "The log score of ratings is a density, and cannot be compared with that of yes/no data."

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
    given = list(models)
    notes = {
        JOINT_SCORE: any(each.needs_participants for each in given),
        DENSITY_SCORE: any(each.responding.gives_ratings for each in given),
    }
    return [note for note, applies in notes.items() if applies]


def describe_stimuli(dataset: DatasetDetail) -> str:
    universe = dataset.universe
    among = "of" if isinstance(universe, Objects) else "in the domain"
    return f"{describe_shown(**shown_counts(universe, dataset.stimuli))} {among} {universe}"


def is_noise(parameter: str) -> bool:
    return parameter in _NOISE_NAMES


def departures(model: Model) -> list[str]:
    """Say in phrases how the model departs from the paper's, apart from its noise."""
    phrases = [
        f"{name} {choice}"
        for name, choice in model.choices.items()
        if name in DEFAULTS and not is_noise(name) and choice != DEFAULTS[name]
    ]
    if model.has_exemplars:
        phrases.append("a guess follows the labels of similar objects")
    if model.prior:
        phrases.append(f"a Dirichlet prior of shape {model.prior:g}")
    if model.responding.gives_ratings:
        phrases.append("ratings are Normal about P(yes)")
    if model.responding.needs_participants:
        phrases.append(
            f"each person answers a {'trial' if model.grammar.objects else 'set'} from one sampled hypothesis"
        )
    if model.classes > 1:
        phrases.append(f"{model.classes} classes of people")
    if model.vary:
        moved = f", with {joined(each.attribute for each in model.covariates)}" if model.covariates else ""
        phrases.append(f"{joined(model.vary)} {'vary' if model.vary[1:] else 'varies'} between people{moved}")
    return phrases


def overview(fit: FitResults) -> list[str]:
    """Say in a few sentences what was fitted to what, and how well the chains mixed."""
    record, removals = fit.record(), fit.exclusions()
    settings, responses = record["settings"], counted(fit.scores()["responses"].iloc[0], "response")
    lines = [f"Grammar {record['grammar']}, fitted to {responses} of {record['dataset']}."]
    if settings["exclude"]:
        gone = removals.loc[removals["whole"].astype(bool), "participant"].count()
        people = f" ({counted(gone, 'participant')})" if gone else ""
        lines.append(f"Excluded: {', then '.join(settings['exclude'])}{people}.")
    if phrases := departures(fit.model):
        lines.append(f"Model: {'; '.join(phrases)}.")
    noise = ", ".join(f"{name} {settings[name]}" for name in _NOISE_NAMES)
    lines.append(f"Noise: {noise}.")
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
    return (
        f"At the MAP, q differs from that of fresh chains over the whole grammar by {record['q_error']:.3f} "
        f"(root mean square), after allowing for their own noise of {record['q_noise']:.3f}."
    )


def sampled(fit: FitResults) -> pd.DataFrame:
    """Return the numbers of the summary and then of the population, in the order of the fit's draws."""
    columns = ["map", "mean", "sd", "q05", "q95", "r_hat", "ess_bulk"]
    return pd.concat(
        [each[columns].astype(float) for each in (fit.summary(), fit.population())], ignore_index=True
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
        Label(None, row["parameter"], row.get("class"), row.get("term"))
        for row in population.to_dict("records")
    ]


def side_by_side(population: pd.DataFrame) -> pd.DataFrame:
    """Order the rows for reading: the shares first, and then each parameter's classes or terms together."""
    names = population["parameter"]
    place = pd.Series(pd.factorize(names)[0], names.index).mask(names == "share", -1)
    keys = ["place", "class"] if "class" in population else ["place"]
    return population.assign(place=place).sort_values(keys, kind="stable").drop(columns="place")


def population_notes(model: Model) -> list[str]:
    """Say how to read the estimates of a model in which people differ."""
    if model.classes > 1:
        return ["Class 1 is the largest. The estimates for everyone are means over the classes, by share."]
    if not model.vary:
        return []
    scales = [
        f"log for {name}" if name == "slope" else f"log odds for {name}"
        for name in model.vary
        if name in DEFAULTS
    ]
    nonterminals = [name for name in model.vary if name not in DEFAULTS]
    scales += [f"log weights for the rules of {name}" for name in nonterminals]
    notes = [
        "The estimates for everyone are the population's centre. The term sd is the spread of people about "
        f"it{', and any other is the effect of a covariate' if model.covariates else ''}. "
        f"The units are {joined(scales)}."
    ]
    if nonterminals and model.covariates:
        notes.append("The effect on the log odds of one rule against another is the difference of theirs.")
    for each in model.covariates:
        notes.append(
            f"The effects of {each.attribute} are contrasts with {each.levels[0]}, the centre's value."
            if each.levels
            else f"The effect of {each.attribute} is for one standard deviation ({each.sd:.4g}), "
            f"and the centre is at its mean ({each.mean:.4g})."
        )
    return notes
