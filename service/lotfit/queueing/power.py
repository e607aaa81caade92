"""Queue a power analysis."""

from collections.abc import Iterable, Mapping
from typing import Any

from lotfit.errors import InputError
from lotfit.model.assembly import find_label
from lotfit.model.parameters import Beta, Dirichlet
from lotfit.queueing.experiments import GivenDesign
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.specs.base import Key, Planner, Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.power import MAX_SIZES, PowerSettings, PowerSpec
from lotfit.specs.settings import MIN_PARTICIPANTS, read_settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit
from lotfit.text import counted

# An effect may be at most so many times its estimate's distance from 0 or 1.
_MOST_TIMES = 10


def queue_power(
    session: Session,
    source: WeightedModel,
    participants: int | str | Iterable[int],
    design: GivenDesign | None,
    name: str | None,
    given: Mapping[str, Any],
) -> RequestDetail:
    fit = source.fit
    assert fit, "the pilot is a fit"
    _check_pilot(fit)
    asked = {**given, "fit": fit.name, "participants": _sizes(participants)}
    settings = read_settings(PowerSettings, asked | (design.settings if design else {}))
    sizes, effects = sorted(set(settings.participants)), _effects(fit, settings.effect)
    questions = design.questions if design else []
    pilot = (design.shown_to(source) if design else source).plan(
        [question.examples for question in questions]
    )
    planned: dict[str, Any] = (
        {"design": questions, "sets_each": design.sets_each, "seed": settings.seed} if design else {}
    )

    def plan(planner: Planner) -> Key:
        return planner.computation(
            PowerSpec(pilot=pilot(planner), participants=sizes, effects=effects, **planned), 10
        )

    request = Request(
        kind="power",
        plan=plan,
        settings=settings,
        name=name,
        default_name=f"{fit.name}/power",
        dataset_id=fit.detail.dataset_id,
        compared_fits=[fit.detail.id],
    )
    return submit(session.database, request)


def _check_pilot(fit: StoredFit) -> None:
    people = len(fit.observations().participants)
    if not people:
        raise InputError(
            f"The data of {fit.name!r} are counts or name no participants, so they cannot tell how people "
            "vary, which decides a study's power. Import the pilot's trials, with who gave each answer."
        )
    if people < MIN_PARTICIPANTS:
        raise InputError(
            f"{fit.name!r} has {counted(people, 'participant')}, and it takes at least {MIN_PARTICIPANTS} "
            "to tell how people vary."
        )
    if not fit.model.labels:
        raise InputError(f"{fit.name!r} fits nothing, so there is no estimate whose error to predict.")


def _sizes(given: int | str | Iterable[int]) -> list[Any]:
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    sizes = list(listed) if isinstance(listed, Iterable) else [listed]
    if any(isinstance(size, str) and size.startswith("0") and size[1:] for size in sizes):
        raise InputError(f"Commas part the sizes in {given!r}, so write a thousand as 1000.")
    if not 1 <= len(sizes) <= MAX_SIZES:
        raise InputError(f"participants takes 1 to {MAX_SIZES} sizes, as in 20,50,200.")
    return sizes


def _effects(fit: StoredFit, given: Mapping[str, float]) -> dict[int, float]:
    population, effects = fit.model.population, {}
    is_probability = [
        isinstance(block.prior, Dirichlet | Beta) for block in population.own for _ in block.labels
    ]
    for key, difference in given.items():
        at = find_label(population.own_labels, key, "estimate", f"lotfit summary {fit.name}")
        if not difference or (is_probability[at] and abs(difference) >= 1):
            wanted = "a difference between probabilities, such as 0.1" if difference else "other than 0"
            raise InputError(f"The effect on {key} is {difference:g}, but should be {wanted}.")
        value = fit.summary()["mean"][at]
        if abs(difference) > _MOST_TIMES * (min(value, 1 - value) if is_probability[at] else value):
            raise InputError(
                f"The pilot puts {key} at {value:.3g}, so near a bound that it cannot tell how people would "
                f"vary in groups that differ by {difference:g}."
            )
        if at in effects:
            raise InputError(f"{key} is given two effects.")
        effects[at] = difference
    return effects
