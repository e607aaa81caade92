"""Recognise the stored request that a new one repeats, although today's lotfit computes it otherwise."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psycopg

from lotfit.messages import log
from lotfit.reading.grammars import built_in_names, load_grammar
from lotfit.specs.base import Request, Spec
from lotfit.specs.settings import DRAWS, TARGET_ACCEPT, WARMUP
from lotfit.store import names
from lotfit.store.data.content import load_content
from lotfit.store.database import Connection

# The defaults of algorithm version 1 that have changed since. A stored request does not say whether its owner
# chose one of these values, so each stands for whatever is asked for now.
_FORMER_DEFAULTS = {"refine": False, "intervals": "independent", "max_draws": None}
# How chains began by default then, and how they begin now.
_SCHEDULE: dict[str, tuple[set[float], float]] = {
    "draws": ({600, 1000}, DRAWS),
    "warmup": ({100, 150}, WARMUP),
    "target_accept": ({0.8}, TARGET_ACCEPT),
}
# The settings that name other jobs and datasets.
_NAMING = ("fit", "fits", "like")
# The fields of specs that come from the user, though no setting shows them.
_INPUTS = ("example_sets", "stimulus", "theta", "alpha", "size_exponent", "design", "offered")


def settings_of(stored: dict[str, Any], request: Request) -> dict[str, Any]:
    """A setting that a stored request lacks is at its default. A preset only says where others came from."""
    fields = type(request.settings).model_fields.items()
    defaults = {name: field.default for name, field in fields if not field.is_required()}
    return {name: value for name, value in (defaults | stored).items() if name != "preset"}


def without_former_defaults(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Take the settings of an earlier algorithm version, and leave out what has another default now."""
    former = {name: [value] for name, value in _FORMER_DEFAULTS.items()}
    former |= {name: list(old) for name, (old, _) in _SCHEDULE.items()}
    return {name: value for name, value in settings.items() if value not in former.get(name, ())}


def is_replaced_by(
    connection: Connection, stored: Any, request: Request, today: Spec, dataset: str | None
) -> bool:
    """Whether a request of the same owner, kind and name is outdated, and asked for the same as this one.

    It is outdated if an earlier lotfit planned it, or if something that it rests on has been replaced.
    """
    then = settings_of(stored.settings, request)
    now = settings_of(request.settings.stored(), request)
    then |= {"dataset": stored.dataset}
    now |= {"dataset": dataset}
    moved = [name for name in (*_NAMING, "dataset") if names.was_replaced(then.get(name), now.get(name))]
    has_new_parent = request.parent_id not in (None, stored.parent_id) and names.is_retired(stored.parent)
    if not (stored.is_earlier or moved or has_new_parent):
        return False
    ignored = {*moved, *(name for name, value in _FORMER_DEFAULTS.items() if then.get(name) == value)}
    ignored |= {
        name for name, (old, new) in _SCHEDULE.items() if then.get(name) in old and now.get(name) == new
    }
    if has_new_parent:
        # An extension goes on from its parent's chains, which may now have needed more or shorter steps.
        ignored |= {"draws", "max_draws", "target_accept"}
    is_alike = all(then.get(name) == value for name, value in now.items() if name not in ignored)
    inputs = {*_INPUTS, "data"} if dataset is None else set(_INPUTS)
    if moved:
        # A dataset that was read afresh may have other trials.
        inputs -= {"example_sets", "data"}
    return is_alike and _has_same_inputs(connection, stored.spec, today.stored(), inputs)


def _has_same_inputs(
    connection: Connection, then: Mapping[str, Any], now: Mapping[str, Any], inputs: set[str]
) -> bool:
    if any(then.get(name) != now.get(name) for name in inputs):
        return False
    if then.get("grammar") == now.get("grammar"):
        return True
    if "grammar" not in then or "grammar" not in now:
        return False
    old, new = (load_content(connection, spec["grammar"]).decode() for spec in (then, now))
    # A built-in grammar may change with a release, so only what the user added to one counts.
    built_in = [text for name in built_in_names() if new.startswith(text := load_grammar(name).text)]
    return bool(built_in) and old.endswith(new.removeprefix(max(built_in, key=len)))


def make_way(connection: Connection, stored: Any, kind: str) -> None:
    """Rename an outdated request, and cancel it if it is still under way."""
    retired = names.retire(connection, "request", stored.id, stored.name, stored.algorithm_version)
    if stored.state in ("done", "failed"):
        log.warning(
            "%r is computed afresh, since today's lotfit computes it differently. The earlier %s, of "
            "algorithm version %d, is now named %r.",
            *(stored.name, kind, stored.algorithm_version, retired),
        )
        return
    # It may have finished just now.
    with suppress(psycopg.errors.RaiseException), connection.transaction():
        connection.execute("SELECT lotfit_private.cancel_request(%s)", [stored.id])
    log.warning(
        "%r is queued afresh, since today's lotfit computes it differently. The unfinished %s is cancelled, "
        "and is now named %r.",
        *(stored.name, kind, retired),
    )
