"""Decide which column plays which *role*, such as participant, examples, target or response."""

import re
from collections.abc import Mapping, Sequence

from lotfit.errors import InputError
from lotfit.reading.scale import Scale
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
}
# A column of this name often holds the concept's label instead, so it serves only if no other does.
_EXAMPLES_AS_A_LAST_RESORT = "concept"
# These name the response only when the responses are ratings.
_MEANS = ("mean", "meanrating")
_NO_SCALE_FOR_COUNTS = "--scale is for ratings, and counts of yes and no have no scale. Leave it out."
TRIAL_ROLES = ("examples", "negatives", "target", "response", "participant", "trial", "rt")
COUNTS = ("yes", "no", "total")
COUNT_ROLES = ("examples", "negatives", "target", *COUNTS)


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

    def __init__(
        self, chosen: Mapping[str, str], attributes: Sequence[str] = (), scale: Scale | None = None
    ) -> None:
        self._attributes, self.scale = attributes, scale
        self._usual = _USUAL_ROLE | dict.fromkeys(_MEANS if scale else (), "response")
        self._chosen = {str(role).strip().lower(): str(header).strip() for role, header in chosen.items()}
        for role in self._chosen:
            if role not in USUAL_NAMES:
                raise InputError(
                    f"{quoted(role)} is not a role. Write --column ROLE=HEADER, "
                    f"where ROLE is one of {', '.join(USUAL_NAMES)}."
                )
        self._counts_chosen = any(self._chosen.get(role) for role in COUNTS)
        if self._counts_chosen and self._chosen.get("response"):
            raise InputError("--column names both a response and counts. Choose one or the other.")
        if self._counts_chosen and scale:
            raise InputError(f"--column names counts. {_NO_SCALE_FOR_COUNTS}")

    def count_known(self, headers: Sequence[str]) -> int:
        """Count the roles that are named, except the counts: a row of data may well hold "yes" and "no"."""
        return len(self._candidates(headers).keys() - set(COUNTS))

    def suffice(self, headers: Sequence[str]) -> bool:
        return self._lacking(self._candidates(headers)) is None

    def assign(self, name: str, headers: Sequence[str]) -> dict[str, int]:
        """The position of each role's column. Columns without a role are attributes."""
        found = self._candidates(headers)
        present = f"Its columns are {listed(headers)}."
        for role, header in self._chosen.items():
            if header and role not in found:
                raise InputError(f"{name} has no column {quoted(header)} (--column {role}). {present}")
        if role_lacking := self._lacking(found):
            yes_or_no = role_lacking == "response" and not self.scale
            other = ", nor two of the counts yes, no and total" if yes_or_no else ""
            means = yes_or_no and any(map(names_a_mean, headers))
            raise InputError(
                f"{name} has no column for the role {role_lacking}{other}. {present} "
                f"Name one with --column {role_lacking}=HEADER."
                + (" For mean ratings, give their scale, as in --scale 1..7." if means else "")
            )
        if self.scale and not self._are_trials(found):
            raise InputError(f"{name} holds counts. {_NO_SCALE_FOR_COUNTS}")
        roles = [role for role in (TRIAL_ROLES if self._are_trials(found) else COUNT_ROLES) if role in found]
        _refuse_ambiguity(name, headers, {role: found[role] for role in roles})
        return {role: found[role][0] for role in roles}

    def _candidates(self, headers: Sequence[str]) -> dict[str, list[int]]:
        found = {role: at for role, header in self._chosen.items() if (at := _positions(header, headers))}
        taken = {position for positions in found.values() for position in positions}
        free = {
            position: _plain(header)
            for position, header in enumerate(headers)
            if position not in taken and header.strip() not in self._attributes
        }
        for position, name in free.items():
            if (role := self._usual.get(name)) and role not in self._chosen:
                found.setdefault(role, []).append(position)
        concepts = [position for position, name in free.items() if name == _EXAMPLES_AS_A_LAST_RESORT]
        if concepts and "examples" not in self._chosen:
            found.setdefault("examples", concepts)
        return found

    def _are_trials(self, found: Mapping[str, list[int]]) -> bool:
        return "response" in found and not self._counts_chosen

    def _lacking(self, found: Mapping[str, list[int]]) -> str | None:
        needed = ["examples", "target"]
        if not self._are_trials(found) and sum(role in found for role in COUNTS) < 2:
            needed += COUNTS if self._counts_chosen or "yes" in found and not self.scale else ["response"]
        return next((role for role in needed if role not in found), None)


def _positions(wanted: str, headers: Sequence[str]) -> list[int]:
    """Return the positions of the headers equal to `wanted`, ignoring case unless one matches exactly."""
    alike = [at for at, text in enumerate(headers) if wanted and text.strip().casefold() == wanted.casefold()]
    return [at for at in alike if headers[at].strip() == wanted] or alike


def _refuse_ambiguity(name: str, headers: Sequence[str], found: Mapping[str, list[int]]) -> None:
    role_at: dict[int, str] = {}
    for role, positions in found.items():
        if len(positions) > 1:
            raise InputError(
                f"{name} is ambiguous: the columns {listed(headers[at] for at in positions)} could each "
                f"be the {role}. Choose with --column {role}=HEADER, or rename one."
            )
        if (other := role_at.setdefault(positions[0], role)) != role:
            raise InputError(f"--column makes {quoted(headers[positions[0]])} both {other} and {role}.")
