"""Say what must be computed for a request. A spec holds only what can change the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lotfit.model.grammar import Grammar, is_searched
from lotfit.model.learner import FITTED, Noise
from lotfit.model.observations import Observations
from lotfit.model.responses import ExampleSet
from lotfit.options import FitSettings, Folding
from lotfit.store.packing import pack_observations
from lotfit.store.requests import Computation, StoredJob

# A round of refinement searches this much longer than the first search, and keeps this much more.
_REFINE_STEPS, _REFINE_KEEP, _MOST_KEPT = 4, 30, 100_000
# The space then grows to this many times what one first chain keeps.
_REFINE_SIZE, _LARGEST_REFINED = 2000, 4_000_000

# Costs are rough CPU-seconds. They order the queue and weigh progress, and change no result.
_STEPS_A_SECOND = 4e6
_GRADIENTS = {"nuts": 7, "mh": 0.6}


def space_job(
    grammar: Grammar,
    example_sets: Sequence[ExampleSet],
    settings: FitSettings,
    theta: np.ndarray | None = None,
) -> Computation:
    """A search runs under the initial weights or `theta`."""
    spec: dict[str, Any] = {"grammar": grammar.text.encode()}
    if not is_searched(grammar):
        return Computation("space", spec, cost=0.5)
    spec |= {
        "example_sets": sorted(set(example_sets), key=lambda examples: (len(examples), examples)),
        "alpha": Noise().alpha if settings.alpha == FITTED else settings.alpha,
        "theta": None if theta is None else theta.tolist(),
        **{name: getattr(settings, f"search_{name}") for name in ("steps", "keep", "seed")},
    }
    return Computation("space", spec, cost=1 + len(example_sets) * spec["steps"] / _STEPS_A_SECOND)


def refining_search(settings: FitSettings) -> FitSettings:
    assert settings.search_steps and settings.search_keep, "the settings are completed"
    sizes = {
        "search_steps": settings.search_steps * _REFINE_STEPS,
        "search_keep": min(settings.search_keep * _REFINE_KEEP, _MOST_KEPT),
    }
    return settings.model_copy(update=sizes)


def _model_spec(grammar: Grammar, data: Observations, settings: FitSettings) -> dict[str, Any]:
    spec = {"grammar": grammar.text.encode(), "data": pack_observations(data), "noise": settings.noise}
    return {**spec, "space": space_job(grammar, data.example_sets, settings), "seed": settings.seed}


def _sampling(settings: FitSettings) -> dict[str, Any]:
    return settings.model_dump(include={"sampler", "chains", "draws", "warmup", "target_accept"})


def _sampling_cost(grammar: Grammar, data: Observations, sampling: dict[str, Any]) -> float:
    gradients = (
        sampling["chains"] * (sampling["draws"] + sampling["warmup"]) * _GRADIENTS[sampling["sampler"]]
    )
    return 1 + gradients * (1e-4 + len(data.example_sets) * (4e-6 if is_searched(grammar) else 5e-7))


def fit_job(
    grammar: Grammar, data: Observations, settings: FitSettings, shorter: StoredJob | None = None
) -> Computation:
    """With `shorter`, the chains go on from where that job's ended, which gives the same draws sooner."""
    spec: dict[str, Any] = {**_model_spec(grammar, data, settings), "refine": None}
    spec["sampling"] = _sampling(settings)
    cost = _sampling_cost(grammar, data, spec["sampling"])
    if settings.refine:
        search = refining_search(settings)
        size = min((settings.search_keep or 0) * _REFINE_SIZE, _LARGEST_REFINED)
        sizes = {"steps": search.search_steps, "keep": search.search_keep, "size": size}
        spec["refine"], cost = {"rounds": settings.refine_rounds, **sizes}, cost * 10
    return Computation("fit", spec, cost, [shorter] if shorter else [])


def comparison_job(
    fit_specs: Sequence[dict[str, Any]], spaces: Sequence[StoredJob], folding: Folding
) -> Computation:
    """Each fold starts from the fit's first space, which knows the example sets but no response."""
    plan = {"by": folding.holdout, "folds": folding.folds, "seed": folding.seed}

    def fold_job(fit: dict[str, Any], space: StoredJob, fold: int) -> Computation:
        kept = {name: fit[name] for name in ("grammar", "data", "noise", "refine", "seed")}
        return Computation(
            "fold", {**kept, "space": space, "holdout": {**plan, "fold": fold}}, 200 if fit["refine"] else 1
        )

    models = [
        [fold_job(*model, fold) for fold in range(folding.folds)]
        for model in zip(fit_specs, spaces, strict=True)
    ]
    return Computation("comparison", {"data": fit_specs[0]["data"], "plan": plan, "models": models}, cost=1)


def recovery_job(
    grammar: Grammar,
    design: Observations,
    settings: FitSettings,
    truth: np.ndarray | None,
    replicates: int,
    space: StoredJob | None = None,
) -> Computation:
    spec = {
        **_model_spec(grammar, design, settings),
        "sampling": _sampling(settings),
        "replicates": replicates,
    }
    spec |= {"truth": None if truth is None else truth.tolist(), "space": space or spec["space"]}
    return Computation("recovery", spec, replicates * _sampling_cost(grammar, design, spec["sampling"]))
