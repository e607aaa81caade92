"""Decide which column plays which *role*, such as participant, examples, target or response."""

import re
from collections.abc import Collection, Mapping, Sequence

from lotfit.errors import InputError
from lotfit.reading.scale import Scale
from lotfit.reading.sheet import Sheet
from lotfit.text import listed, quoted

USUAL_NAMES = {
    "participant": "participant participant_id subject subject_id subject_nr subj subj_id id pid worker_id",
    "examples": "examples example example_set set",
    "negatives": "negatives negative_examples",
    "target": "target query probe",
    "response": "response resp rating answer judgement judgment",
    "trial": "trial trial_number trial_num trial_no trial_index",
    "rt": " ".join(
        name + unit
        for name in ("rt", "response_time", "reaction_time")
        for unit in ("", "_ms", "_msec", "_s", "_sec", "_seconds")
    ),
    "yes": "yes n_yes num_yes yes_count",
    "no": "no n_no num_no no_count",
    "total": "total n n_total",
    "yes_targets": "yes_targets",
    "no_targets": "no_targets",
}
# These are roles only among objects.
OBJECT_NAMES = {
    "sequence": "sequence sequence_id seq",
    "label": "label labels feedback",
    "position": "position pos",
}
# These name the response only when the responses are ratings.
_MEANS = ("mean", "meanrating")
_NO_SCALE_FOR_COUNTS = "--scale is for ratings, and answers of yes and no have no scale. Leave it out."
TRIAL_ROLES = ("examples", "negatives", "target", "response", "participant", "trial", "rt")
COUNTS = ("yes", "no", "total")
COUNT_ROLES = ("examples", "negatives", "target", *COUNTS)
OBJECT_ROLES = (*OBJECT_NAMES, "trial", "response", "participant", "rt", *COUNTS)
LISTS = ("yes_targets", "no_targets")
LIST_ROLES = ("examples", "negatives", *LISTS, "participant", "trial", "rt")

# The positions of the columns that could play each role.
Candidates = Mapping[str, list[int]]


def _plain(header: str) -> str:
    return re.sub(r"[\s_.()\[\]-]", "", header).casefold()


_USUAL_ROLE = {_plain(name): role for role, names in USUAL_NAMES.items() for name in names.split()}


def names_a_mean(header: str) -> bool:
    return _plain(header) in _MEANS


class Roles:
    """Assigns roles to columns by their usual names, or by the user's `chosen` header for a role.

    Choosing an empty header turns the role off. A column listed in `attributes` gets a role only if it is
    chosen for one. With a `scale`, the responses are ratings.
    """

    # How many columns hold the answers to one item each.
    items = 0
    _roles: Collection[str] = USUAL_NAMES
    # Names that serve only if no other column does. `concept` often holds the concept's label instead.
    _last_resorts: Mapping[str, str] = {"examples": "concept"}

    def __init__(
        self, chosen: Mapping[str, str], attributes: Collection[str] = (), scale: Scale | None = None
    ) -> None:
        self._attributes, self._scale = attributes, scale
        self._usual = _USUAL_ROLE | dict.fromkeys(_MEANS if scale else (), "response")
        self._chosen = {str(role).strip().lower(): str(header).strip() for role, header in chosen.items()}
        for role in self._chosen:
            if role in OBJECT_NAMES and role not in self._roles:
                raise InputError(f"{role} is a role only in a dataset of objects. Name their --features too.")
            if role not in self._roles:
                raise InputError(
                    f"{quoted(role)} is not a role. Write --column ROLE=HEADER, "
                    f"where ROLE is one of {', '.join(self._roles)}."
                )
        self._counts_chosen, self._lists_chosen = (
            any(map(self._chosen.get, each)) for each in (COUNTS, LISTS)
        )
        kinds = {"a response": self._chosen.get("response"), "counts": self._counts_chosen}
        named = [
            kind for kind, is_named in {**kinds, "lists of targets": self._lists_chosen}.items() if is_named
        ]
        if named[1:]:
            raise InputError(f"--column names both {named[0]} and {named[1]}. Choose one or the other.")
        if self._counts_chosen and scale:
            raise InputError(f"--column names counts. {_NO_SCALE_FOR_COUNTS}")

    def count_known(self, headers: Sequence[str]) -> int:
        """Count the roles that are named, except the counts: a row of data may well hold "yes" and "no"."""
        return len(self.candidates(headers).keys() - set(COUNTS))

    def suffice(self, headers: Sequence[str]) -> bool:
        return self._lacking(self.candidates(headers)) is None

    def check(self, name: str, headers: Sequence[str]) -> None:
        """Refuse headers that lack a role which is needed or was chosen."""
        found, present = self.candidates(headers), f"Its columns are {listed(headers)}."
        for role, header in self._chosen.items():
            if header and role not in found:
                raise InputError(f"{name} has no column {quoted(header)} (--column {role}). {present}")
        if lacking := self._lacking(found):
            raise InputError(f"{name} has no column for the role {self._without(lacking, headers, present)}")
        if self._scale and "response" not in self._layout(found):
            kind = "lists of targets" if self._are_lists(found) else "counts"
            raise InputError(f"{name} holds {kind}. {_NO_SCALE_FOR_COUNTS}")

    def assign(self, sheet: Sheet) -> dict[str, int]:
        """The position of each role's column. Columns without a role are attributes."""
        self.check(sheet.name, sheet.headers)
        found = self.candidates(sheet.headers)
        best = {role: _strongest(sheet, found[role]) for role in self._layout(found) if role in found}
        role_at: dict[int, str] = {}
        for role, (at, *others) in best.items():
            if others:
                rivals = listed(sheet.headers[each] for each in best[role])
                raise InputError(
                    f"{sheet.name} is ambiguous: the columns {rivals} could each be the {role}. "
                    + self._how_to_choose(role)
                )
            if (other := role_at.setdefault(at, role)) != role:
                raise InputError(f"--column makes {quoted(sheet.headers[at])} both {other} and {role}.")
        return {role: at for at, role in role_at.items()}

    def candidates(self, headers: Sequence[str]) -> dict[str, list[int]]:
        found = {role: at for role, header in self._chosen.items() if (at := positions_of(header, headers))}
        taken = {position for positions in found.values() for position in positions}
        free = {
            position: _plain(header)
            for position, header in enumerate(headers)
            if position not in taken and header.strip() not in self._attributes
        }
        for position, name in free.items():
            if (role := self._usual.get(name)) and role not in self._chosen:
                found.setdefault(role, []).append(position)
        for role, last_resort in self._last_resorts.items():
            if role not in self._chosen and (at := [each for each in free if free[each] == last_resort]):
                found.setdefault(role, at)
        return found

    def _layout(self, found: Candidates) -> Sequence[str]:
        """The roles that a file with these columns has use for."""
        return (
            LIST_ROLES if self._are_lists(found) else TRIAL_ROLES if self._are_trials(found) else COUNT_ROLES
        )

    def _are_trials(self, found: Candidates) -> bool:
        return "response" in found and not self._counts_chosen

    def _are_lists(self, found: Candidates) -> bool:
        return self._lists_chosen or ("target" not in found and any(role in found for role in LISTS))

    def _lacking(self, found: Candidates) -> str | None:
        needed = ["examples", "target"]
        if self._are_lists(found):
            needed = ["examples", *LISTS]
        elif not self._are_trials(found) and sum(role in found for role in COUNTS) < 2:
            needed += COUNTS if self._counts_chosen or "yes" in found and not self._scale else ["response"]
        return next((role for role in needed if role not in found), None)

    def _without(self, role: str, headers: Sequence[str], present: str) -> str:
        yes_or_no = role == "response" and not self._scale
        other = ", nor two of the counts yes, no and total" if yes_or_no else ""
        means = yes_or_no and any(map(names_a_mean, headers))
        return f"{role}{other}. {present} Name one with --column {role}=HEADER." + (
            " For mean ratings, give their scale, as in --scale 1..7." if means else ""
        )

    def _how_to_choose(self, role: str) -> str:
        return f"Choose with --column {role}=HEADER, or rename one."


def feature_role(feature: str) -> str:
    return f"feature {feature}"


class ObjectRoles(Roles):
    """The roles of a file with a row for each object that was shown. Each feature is a role of its own.

    Its responses are not `needed` if it is a key, or holds only objects to learn from.
    """

    _roles = OBJECT_ROLES
    _last_resorts = {}

    def __init__(
        self,
        features: Sequence[str],
        chosen: Mapping[str, str],
        attributes: Collection[str] = (),
        scale: Scale | None = None,
        needed: Sequence[str] | None = None,
    ) -> None:
        super().__init__(chosen, attributes, scale)
        self._features, self._needed = {feature_role(name): name for name in features}, needed
        self._chosen |= self._features
        self._usual = {name: role for name, role in self._usual.items() if role in self._roles}
        self._usual |= {_plain(name): role for role, names in OBJECT_NAMES.items() for name in names.split()}
        self._usual |= {role: role for role in needed or ()}

    def check(self, name: str, headers: Sequence[str]) -> None:
        for feature in self._features.values():
            if not positions_of(feature, headers):
                raise InputError(
                    f"{name} has no column {quoted(feature)} (--features). Its columns are {listed(headers)}."
                )
        super().check(name, headers)

    def _layout(self, found: Candidates) -> Sequence[str]:
        answers = ("response", "participant", "rt") if self._are_trials(found) else COUNTS
        return [*self._features, *OBJECT_NAMES, "trial", *(self._needed or answers)]

    def _lacking(self, found: Candidates) -> str | None:
        needed = [*self._features, *(self._needed or ["trial", "label"])]
        if not (self._needed or self._are_trials(found) or sum(role in found for role in COUNTS) >= 2):
            needed += COUNTS if self._counts_chosen else ["response"]
        return next((role for role in needed if role not in found), None)

    def _without(self, role: str, headers: Sequence[str], present: str) -> str:
        return f"{role}. {present}" if self._needed else super()._without(role, headers, present)


class WideRoles(Roles):
    """The roles of a file with one row for each participant, and the answers in the columns `items`."""

    _last_resorts = {"participant": _plain("ResponseId")}

    def __init__(self, chosen: Mapping[str, str], items: Sequence[str]) -> None:
        super().__init__(chosen, set(items))
        self._items, self._folded, self.items = items, {item.casefold() for item in items}, len(items)
        if others := [role for role, header in self._chosen.items() if header and role != "participant"]:
            raise InputError(
                f"With --items, the only role that a column can have is participant, not {others[0]}."
            )

    def count_known(self, headers: Sequence[str]) -> int:
        return sum(header.strip().casefold() in self._folded for header in headers)

    def suffice(self, headers: Sequence[str]) -> bool:
        return self.count_known(headers) > 0

    def check(self, name: str, headers: Sequence[str]) -> None:
        if not self.suffice(headers):
            raise InputError(
                f"{name} has none of the columns that --items names, which are {listed(self._items, 5)}. "
                f"Its columns are {listed(headers)}."
            )
        super().check(name, headers)

    def _layout(self, found: Candidates) -> Sequence[str]:
        return ["participant"]

    def _lacking(self, found: Candidates) -> str | None:
        return None


class FixedRoles(Roles):
    """The roles of a table that goes with the responses. `--column` does not apply to it.

    A role goes to its `preferred` header if the table has that. `remedy` describes a good table.
    """

    def __init__(
        self, needed: Sequence[str], optional: Sequence[str], remedy: str, preferred: Mapping[str, str] = {}
    ) -> None:
        super().__init__({})
        self._needed, self._optional, self._remedy, self._preferred = needed, optional, remedy, preferred
        self._usual |= {role: role for role in needed}

    def candidates(self, headers: Sequence[str]) -> dict[str, list[int]]:
        preferred = {
            role: at for role, header in self._preferred.items() if (at := positions_of(header, headers))
        }
        return super().candidates(headers) | preferred

    def _layout(self, found: Candidates) -> Sequence[str]:
        return [*self._needed, *self._optional]

    def _lacking(self, found: Candidates) -> str | None:
        return next((role for role in self._needed if role not in found), None)

    def _without(self, role: str, headers: Sequence[str], present: str) -> str:
        return f"{role}. {present} {self._remedy}"

    def _how_to_choose(self, role: str) -> str:
        return "Rename one."


def positions_of(wanted: str, headers: Sequence[str]) -> list[int]:
    """Return the positions of the headers equal to `wanted`, ignoring case unless one matches exactly."""
    alike = [at for at, text in enumerate(headers) if wanted and text.strip().casefold() == wanted.casefold()]
    return [at for at in alike if headers[at].strip() == wanted] or alike


def _strongest(sheet: Sheet, positions: list[int]) -> list[int]:
    """An outer column wins a role over one inside it, and a column with values wins over an empty one."""
    claims = [(sheet.columns[at].outer, any(sheet.columns[at].values)) for at in positions]
    return [at for at, claim in zip(positions, claims, strict=True) if claim == max(claims)]
