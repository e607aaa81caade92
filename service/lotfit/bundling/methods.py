"""A methods paragraph, written from what was run. A work is listed only if a sentence cites it."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from lotfit.model.assembly import Model
from lotfit.model.parameters import FITTED, Beta, Dirichlet, HalfNormal, LogNormal
from lotfit.query.description import describe_stimuli, is_noise, method_notes, worst_mixing
from lotfit.query.exclusion_rules import Rule
from lotfit.query.exclusions import parse_rules
from lotfit.query.filtered import FilteredDataset
from lotfit.query.results import FitResults, StudyResults
from lotfit.specs.comparison import describe_holdout
from lotfit.text import counted, joined
from lotfit.writing.markup import as_markdown

_REFERENCES = {
    "Bigelow and Piantadosi (2016)": "Bigelow, E. J., & Piantadosi, S. T. (2016). Inferring priors in "
    "compositional cognitive models. *Proceedings of the Annual Meeting of the Cognitive Science "
    "Society, 38*.",
    "(Hastings, 1970)": "Hastings, W. K. (1970). Monte Carlo sampling methods using Markov chains and "
    "their applications. *Biometrika, 57*(1), 97–109.",
    "(Hoffman & Gelman, 2014)": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn Sampler: Adaptively "
    "setting path lengths in Hamiltonian Monte Carlo. *Journal of Machine Learning Research, 15*, "
    "1593–1623.",
    "(Liang & Zeger, 1986)": "Liang, K.-Y., & Zeger, S. L. (1986). Longitudinal data analysis using "
    "generalized linear models. *Biometrika, 73*(1), 13–22.",
    "(Shaby, 2014)": "Shaby, B. A. (2014). The open-faced sandwich adjustment for MCMC using estimating "
    "functions. *Journal of Computational and Graphical Statistics, 23*(3), 853–876.",
    "(Vehtari et al., 2021)": "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B., & Bürkner, P.-C. (2021). "
    "Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC. "
    "*Bayesian Analysis, 16*(2), 667–718.",
}
_SAMPLERS = {
    "nuts": "Hamiltonian Monte Carlo, including the No-U-Turn Sampler (Hoffman & Gelman, 2014)",
    "mh": "Metropolis-Hastings (Hastings, 1970)",
}


def methods(fits: Sequence[FitResults], studies: Sequence[StudyResults]) -> str:
    records = [*(fit.record() for fit in fits), *(study.record for study in studies)]
    versions = joined(sorted({str(record["lotfit_version"]) for record in records}))
    sentences = [
        f"We used lotfit {versions}, which infers the rule probabilities of a grammar of concepts by the "
        "method of Bigelow and Piantadosi (2016).",
        *dict.fromkeys(_dataset(fit.data()) for fit in fits),
        *_said_once(fits),
        *_diagnostics(fits),
        *(_comparison(study) if study.kind == "comparison" else _recovery(study) for study in studies),
    ]
    paragraph = " ".join(sentences)
    cited = [reference for citation, reference in _REFERENCES.items() if citation in paragraph]
    parts = ["# Methods", as_markdown(paragraph).replace(r"\&", "&"), "## References", *cited]
    if warned := [f"- {as_markdown(f'{fit.name}: {warning}')}" for fit in fits for warning in fit.warnings()]:
        parts += ["## Warnings about these fits", "\n".join(warned)]
    messages = {fit.data().dataset.name: fit.data().dataset.provenance.get("message") for fit in fits}
    if said := [
        f"- {as_markdown(' '.join([f'{name}:', *lines]))}" for name, lines in messages.items() if lines
    ]:
        parts += ["## What the imports said", "\n".join(said)]
    return "\n\n".join(parts) + "\n"


def _named(name: str) -> str:
    return f"“{name}”"


def _dataset(data: FilteredDataset) -> str:
    dataset = data.dataset
    kind = "rating" if data.table.are_ratings else "yes/no judgement"
    if dataset.universe.takes_choices:
        kind = f"{len(dataset.universe.choices)}-alternative choice"
    simulated = "simulated " * ("simulated" in dataset.provenance)
    people = (
        f" from {counted(dataset.participants, simulated + 'participant')}" if dataset.participants else ""
    )
    return (
        f"The {simulated}dataset {_named(dataset.name)} held {counted(dataset.responses, kind)}{people}, on "
        f"{describe_stimuli(dataset)}."
    )


def _said_once(fits: Sequence[FitResults]) -> Iterator[str]:
    """Say each thing once, of all the fits that it is true of."""
    for topic in (_exclusions, _space, _parameters, _departures, _sampling, _intervals):
        names: dict[str, list[str]] = {}
        for fit in fits:
            names.setdefault(topic(fit), []).append(_named(fit.name))
        for predicate, which in names.items():
            some = f"The fit{'s' * (len(which) > 1)} {joined(which)}"
            subject = some if len(which) < len(fits) else "All fits" if fits[1:] else "The fit"
            yield from [f"{subject} {predicate}."] if predicate else []


def _exclusions(fit: FitResults) -> str:
    data = fit.data()
    if not data.rules:
        return f"used all the responses of {_named(data.dataset.name)}"
    steps = list(data.selection.steps.itertuples())
    removals = [
        f"{_removed(rule)} ({_people_and_responses(step.participants_removed, step.responses_removed)})"
        for rule, step in zip(parse_rules(data.rules), steps, strict=True)
    ]
    left = _people_and_responses(steps[-1].participants_left, steps[-1].responses_left)
    return f"used {left} of {_named(data.dataset.name)}, after excluding {', then '.join(removals)}"


def _removed(rule: Rule) -> str:
    kind, _, argument = rule.text.partition(":")
    bounds = argument.replace("=", " ").replace(",", " or ")
    name, _, values = argument.partition("=")
    return {
        "typicality": f"participants with a typicality {bounds}"
        if values
        else f"the {argument} least typical participants",
        "rt": f"responses with a time {bounds} ms",
        "yes-rate": f"participants with a share of yes {bounds}",
        "trials": f"participants with a number of trials {bounds}",
        "participants": "named participants",
        "keep": f"responses whose {name} was not among {values}",
        "drop": f"responses whose {name} was among {values}",
    }[kind]


def _people_and_responses(participants: int, responses: int) -> str:
    return f"{counted(participants, 'participant')} and " * bool(participants) + counted(
        responses, "response"
    )


def _space(fit: FitResults) -> str:
    record, settings = fit.record(), fit.record()["settings"]
    hypotheses = f"{record['hypotheses']:,} hypotheses of the grammar {_named(record['grammar'])}"
    if record["summed"]:
        summed = f"summed by meaning over the trees of the grammar {_named(record['grammar'])}"
        if calls := fit.model.grammar.calls:
            summed += f" with the primitives of {_named(calls.file)}"
        others = "fresh search chains" if fit.model.universe.has_search else "other such samples"
        if not record["searched"]:
            return f"{summed}, exactly"
        return (
            f"{summed}, with a weighted sample (seed {settings['search_seed']}) standing in for the least "
            f"probable; at the MAP its predictions differed from those of {others} by "
            f"{record['q_error']:.3f} (root mean square), beyond their own noise of {record['q_noise']:.3f}"
        )
    if not record["searched"]:
        return f"summed over all {hypotheses}"
    coverage = fit.coverage()["coverage_map"].median()
    return (
        f"summed over {hypotheses}, found by a Metropolis-Hastings search of "
        f"{settings['search_steps']:,} steps for each example set that kept its best "
        f"{settings['search_keep']:,} (seed {settings['search_seed']})"
        + ", and then by further searches under the fitted weights" * settings["refine"]
        + f"; they held a median of {coverage:.0%} of the learner's posterior at the MAP" * pd.notna(coverage)
    )


def _parameters(fit: FitResults) -> str:
    model: Model = fit.model
    noise = {name: value for name, value in model.named.items() if is_noise(name) and value != FITTED}
    guess = model.universe.choices.guess
    fixed = [
        f"{name} at equal rates" if name == guess.name and guess.parts else f"{name} at {value:g}"
        for name, value in noise.items()
    ]
    by_prior: dict[str, list[str]] = {}
    for block in model.population.own:
        is_rules = isinstance(block.prior, Dirichlet)
        by_prior.setdefault(_prior(block.prior), []).append(
            "the rule probabilities" if is_rules else block.name
        )
    fitted = [f"{joined(dict.fromkeys(names))} under {prior}" for prior, names in by_prior.items()]
    clauses = [f"{verb} {joined(what)}" for verb, what in (("estimated", fitted), ("fixed", fixed)) if what]
    return ", and ".join(clauses)


def _prior(prior: Any) -> str:
    match prior:
        case Dirichlet(shape):
            return f"symmetric Dirichlet({shape:g}) priors"
        case Beta(shape):
            return f"a Beta({shape:g}, {shape:g}) prior"
        case LogNormal(sd):
            return f"a log-normal(0, {sd:g}) prior"
        case HalfNormal(sd):
            return f"a half-normal({sd:g}) prior"
    return f"a normal(0, {prior.sd:g}) prior"


def _departures(fit: FitResults) -> str:
    phrases = fit.model.departures()
    own = [block.name for block in fit.model.population.own]
    priors = dict.fromkeys(
        _prior(block.prior) for block in fit.model.population.declared if block.name not in own
    )
    of_people = f" (the population's parameters had {joined(priors)})" if fit.model.vary and priors else ""
    return f"departed from the original model as follows: {'; '.join(phrases)}{of_people}" if phrases else ""


def _sampling(fit: FitResults) -> str:
    if fit.summary().empty:
        return ""
    settings = fit.record()["settings"]
    schedule = _schedule(settings | {"draws": int(fit.chains()["draws"].max())})
    converged = ", having gone on until the chains converged" * bool(settings.get("max_draws"))
    return f"sampled the posterior {schedule}{converged}"


def _intervals(fit: FitResults) -> str:
    record = fit.record()
    if fit.summary().empty:
        return ""
    if record["intervals"] == "independent":
        return "gave posterior intervals, which treat the responses as independent"
    unit = "participants" if record["intervals"] == "participants" else f"{fit.model.evidence.unit}s"
    return (
        f"gave intervals that generalise over {unit}, by mapping the draws linearly (Shaby, 2014) to a "
        "sandwich covariance (Liang & Zeger, 1986) with corrections for small samples"
        + ", and with the error of the sampled sum"
        * bool(record["summed"] and record["searched"])
    )


def _schedule(settings: dict[str, Any]) -> str:
    return (
        f"with {_SAMPLERS[settings['sampler']]}, in {counted(settings['chains'], 'chain')} of "
        f"{settings['draws']:,} draws after {settings['warmup']:,} warm-up steps (seed {settings['seed']})"
    )


def _diagnostics(fits: Sequence[FitResults]) -> Iterator[str]:
    mixing = pd.DataFrame(list(map(worst_mixing, fits)), columns=["r_hat", "ess"])
    r_hat, ess = mixing["r_hat"].max(), mixing["ess"].min()
    if pd.notna(ess):
        divergences = sum(int(fit.chains()["divergences"].sum()) for fit in fits)
        is_nuts = any(fit.record()["settings"]["sampler"] == "nuts" for fit in fits)
        yield (
            (f"The largest R-hat was {r_hat:.3f}, and the" if pd.notna(r_hat) else "The")
            + f" smallest bulk effective sample size was {ess:,.0f} (Vehtari et al., 2021)"
            + f", with {counted(divergences, 'divergent transition')}" * is_nuts
            + "."
        )


def _comparison(study: StudyResults) -> str:
    settings = study.record["settings"]
    held_out = describe_holdout(settings["holdout"])
    return (
        f"We compared {joined(map(_named, settings['fits']))} by {settings['folds']}-fold cross-validation, "
        f"holding out whole {held_out}, and scoring them at the MAP of the other folds."
    )


def _recovery(study: StudyResults) -> str:
    settings = study.record["settings"]
    truth = "known weights" if settings["weights"] else "values drawn from the prior"
    truth = f"the MAP of {_named(settings['fit'])}" if settings["fit"] else truth
    sentence = (
        f"To check parameter recovery ({_named(study.name)}), we simulated "
        f"{counted(settings['replicates'], 'dataset')} with {truth} as the truth, and fitted each "
        f"{_schedule(settings)}."
    )
    advice = method_notes(study.kind, study.record)
    return " ".join([sentence, *(note for note in study.notes if note not in advice)])
