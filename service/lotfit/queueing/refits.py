"""Repeat a stored fit with other data, exclusions or settings: once, or for every combination of some."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.grammar import Grammar
from lotfit.model.parameters import EXEMPLAR
from lotfit.model.responses import SOURCE_FILE
from lotfit.query.exclusions import parse_rules
from lotfit.query.groups import Groups
from lotfit.query.side_by_side import SideBySide
from lotfit.queueing.fits import fit_request
from lotfit.queueing.session import Session
from lotfit.queueing.waiting import wait_for
from lotfit.reading.grammars import load_grammar
from lotfit.reading.primitives import PrimitiveSource, with_primitives
from lotfit.specs.base import Request
from lotfit.specs.details import RequestDetail
from lotfit.specs.settings import FitSettings, read_settings
from lotfit.store.queue.outdated import without_former_defaults
from lotfit.store.queue.requests import request_detail
from lotfit.store.queue.submitting import submit
from lotfit.store.results.fits import StoredFit
from lotfit.text import listed
from lotfit.version import ALGORITHM_VERSION

MAX_COMBINATIONS = 200
# It stands for an empty list of rules or names.
NONE = "none"
LISTS = ("exclude", "vary", "covariate")
# A fit's name is published, and these values may hold participants' ids or the user's folders.
_UNSAID = ("exclude", "grammar", "participant", "sequence", SOURCE_FILE)


class _Plan(NamedTuple):
    """The `changes` that make one fit of several, and the `words` that tell it from the others."""

    words: dict[str, Any]
    changes: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Refits:
    """The fit need not be done. Inputs that are new to it need its `primitives` again."""

    session: Session
    fit: StoredFit
    primitives: PrimitiveSource | None = None

    def queue(self, changes: Mapping[str, Any], name: str | None) -> RequestDetail:
        return submit(self.session.database, self._request(changes, name))

    def queue_all(
        self, values: Mapping[str, Any], by: str | None
    ) -> tuple[list[dict[str, Any]], list[RequestDetail]]:
        """Return the combinations, in words, and their fits. None is queued unless all can be."""
        options = {name: _options(name, given) for name, given in values.items() if given is not None}
        if not (options or by):
            raise InputError(
                "A sweep needs values to try, such as --alpha 0.7,0.9, or groups to fit, with --by."
            )
        if (count := math.prod(map(len, options.values()))) > MAX_COMBINATIONS:
            raise InputError(f"That is {count:,} combinations, and the limit is {MAX_COMBINATIONS}.")
        plans = []
        for chosen in product(*options.values()):
            changes = dict(zip(options, chosen, strict=True))
            plan = _Plan({name: _in_words(value) for name, value in changes.items()}, changes)
            plans += [plan] if by is None else self._divided(plan, self._groups(changes, by))
        if len(plans) > MAX_COMBINATIONS:
            raise InputError(
                f"With the groups that is {len(plans):,} fits, and the limit is {MAX_COMBINATIONS}."
            )
        return [plan.words for plan in plans], self._submit(plans)

    def groups(self, by: str, are_a_pair: bool = False) -> SideBySide:
        """Queue a fit of each group, and wait for them."""
        groups = self._groups({}, by)
        if are_a_pair and len(groups.names) != 2:
            raise InputError(
                f"A difference is between two groups, but {by!r} has {listed(groups.names)}. Fit those that "
                f"you mean with --exclude keep:{by}=VALUE,VALUE first."
            )
        plans = self._divided(_Plan({}, {}), groups)
        details = self._submit(plans)
        names = [detail.name for detail in details]
        if any(detail.state != "done" for detail in details):
            log.info("Each group needs a fit of its own. They are queued as %s.", listed(names))
        wait_for(self.session, names, timeout=None, progress=True)
        done = (request_detail(self.session.database, detail.id) for detail in details)
        return SideBySide(list(map(self.session.stored_fit, done)), [plan.words for plan in plans])

    def _divided(self, plan: _Plan, groups: Groups) -> list[_Plan]:
        rules = self._rules(plan.changes)
        return [
            _Plan(plan.words | {groups.name: group}, plan.changes | {"exclude": [*rules, rule]})
            for group, rule in groups.rules().items()
        ]

    def _submit(self, plans: Sequence[_Plan]) -> list[RequestDetail]:
        requests = [self._named(*plan) for plan in plans]
        return [submit(self.session.database, request) for request in requests]

    def _groups(self, changes: Mapping[str, Any], by: str) -> Groups:
        dataset, exclude = changes.get("dataset", self.fit.detail.dataset), self._rules(changes)
        return Groups.of(self.session.filtered(dataset, exclude, [by]), by)

    def _rules(self, changes: Mapping[str, Any]) -> list[str]:
        return changes.get("exclude", self.fit.settings.exclude)

    def _named(self, words: Mapping[str, Any], changes: Mapping[str, Any]) -> Request:
        said = ",".join(name if name in _UNSAID else f"{name}={value}" for name, value in words.items())
        try:
            return replace(self._request(changes, None), default_name=f"{self.fit.name[:100]}/{said}")
        except InputError as error:
            shown = ", ".join(f"{name} {value}" for name, value in words.items())
            raise type(error)(f"With {shown}: {error} Nothing was queued.") from None

    def _request(self, changes: Mapping[str, Any], name: str | None) -> Request:
        given = {key: value for key, value in changes.items() if value is not None}
        given |= {key: _as_list(given[key]) for key in LISTS if key in given}
        dataset = given.pop("dataset", self.fit.detail.dataset)
        exclude = given.pop("exclude", self.fit.settings.exclude)
        other = given.pop("grammar", None)
        grammar = self._grammar if other is None else load_grammar(other, self.primitives)
        settings = read_settings(FitSettings, self._chosen | given)
        if grammar.name == EXEMPLAR and settings.grammar_to_fit(grammar) is grammar:
            raise InputError(f"{self.fit.name!r} has no rules, so another lapse or guess needs a --grammar.")
        return fit_request(self.session, dataset, exclude, grammar, settings, name)

    @cached_property
    def _grammar(self) -> Grammar:
        return with_primitives(self.fit.model.grammar, self.primitives, self.fit.name)

    @cached_property
    def _chosen(self) -> dict[str, Any]:
        """The settings that its owner must have given. The preset and the data give the rest anew."""
        grammar, data = self.fit.model.grammar, self.fit.observations()
        chosen = self.fit.settings.without_exclusions().model_dump(exclude_defaults=True)
        if self.fit.detail.algorithm_version < ALGORITHM_VERSION:
            chosen = without_former_defaults(chosen)

        def completed(given: Mapping[str, Any]) -> dict[str, Any]:
            return FitSettings(**given).completed(grammar).for_data(data).stored()

        whole = completed(chosen)
        for name in [name for name in chosen if name != "preset"]:
            others = {key: value for key, value in chosen.items() if key != name}
            with suppress(InputError):
                chosen = others if completed(others) == whole else chosen
        return chosen


def _options(name: str, given: Any) -> list[Any]:
    """Return the distinct values to try, as they are stored."""
    are_several = isinstance(given, Iterable) and not isinstance(given, str)
    values = list(islice(given, MAX_COMBINATIONS + 1)) if are_several else [given]
    if len(values) > MAX_COMBINATIONS:
        raise InputError(f"{name} has more than {MAX_COMBINATIONS} values to try, the limit.")
    if name in LISTS:
        values = list(map(_as_list, values))
    if name == "exclude":
        values = [[rule.text for rule in parse_rules(rules)] for rules in values]
    elif name not in ("dataset", "grammar"):
        values = [read_settings(FitSettings, {name: value}).stored()[name] for value in values]
    if not values:
        raise InputError(
            f"{name} has no values to try." + f" For none, give [[]] or {NONE!r}." * (name in LISTS)
        )
    return [value for at, value in enumerate(values) if value not in values[:at]]


def _as_list(given: str | Sequence[str] | None) -> list[str]:
    texts = [given] if isinstance(given, str) else list(given or ())
    return [] if texts == [NONE] else texts


def _in_words(value: Any) -> Any:
    if isinstance(value, list):
        return " + ".join(value) or NONE
    if isinstance(value, bool):
        return "yes" if value else "no"
    return str(value) if isinstance(value, Path) else getattr(value, "name", value)
