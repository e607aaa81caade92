"""Queue the choice of an experiment's stimuli."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from lotfit.errors import InputError
from lotfit.model.assembly import find_label
from lotfit.model.example_sets import parse_stimuli, parse_targets
from lotfit.model.limits import MAX_EXAMPLES
from lotfit.model.questions import Question
from lotfit.model.universe import Universe
from lotfit.queueing.candidates import made_up_candidates, piloted_sequences, usable_candidates
from lotfit.queueing.experiments import GivenDesign, check_responses, name_of, sets_each
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.reading.designs import read_example_sets
from lotfit.reading.options import Table
from lotfit.specs.base import Key, Planner, Request
from lotfit.specs.design import MAX_FITS, DesignSettings, DesignSpec
from lotfit.specs.details import RequestDetail
from lotfit.specs.settings import read_settings
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit

_PARSERS: dict[str, Callable] = {
    **dict.fromkeys(["include_sets", "omit_sets"], parse_stimuli),
    **dict.fromkeys(["include_targets", "omit_targets"], parse_targets),
}


def queue_design(
    session: Session,
    sources: Sequence[WeightedModel],
    candidates: Table | None,
    name: str | None,
    given: Mapping[str, Any],
) -> RequestDetail:
    fits = [source.fit for source in sources if source.fit]
    _check_fits(fits)
    universe = fits[0].model.universe
    asked = {
        **given,
        "fits": [fit.name for fit in fits],
        "candidates": None if candidates is None else name_of(candidates),
    }
    settings = read_settings(DesignSettings, asked | _chosen_in(universe, given))
    each_sees = sets_each(settings.sets_per_participant, settings.sets)
    about = _about(fits, settings.about)
    check_responses(settings.participants * each_sees * (settings.targets or 1))
    sources, offered = _offered(sources, candidates, settings)
    pool, required = usable_candidates(offered, settings, sources[0])
    shown = list(dict.fromkeys([*(question.examples for question in pool), *fits[0].stimuli()]))
    plans = [source.plan(shown) for source in sources]
    copied = {"sets", "include_targets", "omit_targets", "participants", "replicates", "seed"}
    described = json.dumps([(examples.code, targets) for examples, targets in offered])
    if universe.sequences:
        described += json.dumps(sources[0].model.universe.digest)

    def plan(planner: Planner) -> Key:
        spec = DesignSpec(
            fits=[own(planner) for own in plans],
            candidates=pool,
            offered="" if candidates is None else hashlib.sha256(described.encode()).hexdigest(),
            required=required,
            targets=settings.targets or max(len(question.targets) for question in pool),
            about=about,
            sets_each=each_sees,
            **settings.model_dump(include=copied),
        )
        return planner.computation(spec, cost=10 * len(fits) ** 2)

    request = Request(
        kind="design",
        plan=plan,
        settings=settings,
        name=name,
        default_name=f"{fits[0].name}/design",
        dataset_id=fits[0].detail.dataset_id,
        compared_fits=[fit.detail.id for fit in fits],
    )
    return submit(session.database, request)


def _chosen_in(universe: Universe, given: Mapping[str, Any]) -> dict[str, Any]:
    """Read the settings that name sets and targets. A sequence goes by its name."""
    named = {key: given[key] for key in (*_PARSERS, "set_sizes") if given.get(key) is not None}
    if not universe.sequences:
        if given.get("targets") is None:
            raise InputError("Say how many targets to choose for each example set, with --targets.")
        parsed = {key: _PARSERS[key](named[key], universe.vocabulary) for key in named.keys() - {"set_sizes"}}
        return parsed | {"set_sizes": _sizes(given.get("set_sizes"))}
    for key in named.keys() - {"include_sets", "omit_sets"}:
        raise InputError(
            f"{key} is for example sets. To say what may be asked in a sequence, give --candidates with a "
            "column asked."
        )
    return {key: [names] if isinstance(names, str) else list(map(str, names)) for key, names in named.items()}


def _offered(
    sources: Sequence[WeightedModel], candidates: Table | None, settings: DesignSettings
) -> tuple[Sequence[WeightedModel], list[Question]]:
    """Return the models as they see the candidates, and those."""
    universe = sources[0].model.universe
    assert sources[0].fit, "a design is made from fits"
    if not universe.sequences:
        if candidates is None:
            return sources, [Question(candidate, ()) for candidate in made_up_candidates(sources, settings)]
        return sources, read_example_sets(candidates, universe.vocabulary, needs_targets=False).questions
    if not (table := GivenDesign.read(candidates, None, universe)):
        return sources, piloted_sequences(sources[0].fit.observations())
    # Rivals must be set against one another on the same choices.
    shown = table.shown_to(sources[0]).model.universe
    return [source.shown(shown, table.origin) for source in sources], table.questions


def _check_fits(fits: Sequence[StoredFit]) -> None:
    if not 1 <= len(fits) <= MAX_FITS or len({fit.detail.key for fit in fits}) < len(fits):
        raise InputError(f"A design takes 1 to {MAX_FITS} different fits.")
    if len({(json.dumps(fit.model.universe.digest), fit.model.responding.gives_ratings) for fit in fits}) > 1:
        raise InputError(
            "The fits must share a domain or a dataset's sequences, and be all of ratings or all of choices."
        )
    if len(fits) == 1 and not fits[0].model.labels:
        raise InputError(f"{fits[0].name!r} fits nothing that a design could measure. Give it a rival.")


def _sizes(given: int | str | Iterable[int] | None) -> list[int] | None:
    """Read 3, "1..4", "2,4" or a list."""
    if given is None:
        return None
    text = (
        ",".join(map(str, given))
        if isinstance(given, Iterable) and not isinstance(given, str)
        else str(given)
    )
    spans = [
        re.fullmatch(r"([0-9]{1,2})(?: *(?:\.\.|-) *([0-9]{1,2}))?", part.strip()) for part in text.split(",")
    ]
    ends = [(int(span[1]), int(span[2] or span[1])) for span in spans if span]
    if len(ends) < len(spans) or not all(1 <= low <= high <= MAX_EXAMPLES for low, high in ends):
        raise InputError(f"set_sizes is {given!r}, but should be sizes from 1 to {MAX_EXAMPLES}, as in 1..4.")
    return sorted({size for low, high in ends for size in range(low, high + 1)})


def _about(fits: Sequence[StoredFit], names: Sequence[str]) -> list[int]:
    """A nonterminal stands for all of its rules."""
    if names and fits[1:]:
        raise InputError("With several fits the design tells them apart, so --about takes a single fit.")
    labels, listing, positions = fits[0].model.population.own_labels, f"lotfit summary {fits[0].name}", set()
    for name in names:
        rules = [at for at, label in enumerate(labels) if label.nonterminal == name]
        positions.update(rules or [find_label(labels, name, "estimate", listing)])
    return sorted(positions)
