"""Decide which column plays which *role*, such as participant, examples, target or response."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from shlex import quote
from typing import Self

from lotfit.errors import InputError
from lotfit.reading.options import Options
from lotfit.reading.rivals import rivals_of
from lotfit.reading.sheet import Sheet, positions_of
from lotfit.text import listed, quoted

_TIME_UNITS = ("", "_ms", "_msec", "_s", "_sec", "_seconds")
USUAL_NAMES = {
    "participant": "participant participant_id subject subject_id subject_nr subj subj_id id pid worker_id",
    "examples": "examples example example_set set",
    "negatives": "negatives negative_examples",
    "target": "target query probe",
    "response": "response resp rating answer judgement judgment",
    "trial": "trial trial_number trial_num trial_no trial_index",
    "rt": " ".join(name + unit for name in ("rt", "response_time", "reaction_time") for unit in _TIME_UNITS),
    "yes": "yes n_yes num_yes yes_count",
    "no": "no n_no num_no no_count",
    "total": "total n n_total",
    "yes_targets": "yes_targets",
    "no_targets": "no_targets",
}
# These are roles only where there are sequences.
SEQUENCE_NAMES = {"sequence": "sequence_id seq", "label": "labels feedback", "position": "pos"}
# These name the response only when the responses are ratings.
_MEANS = ("mean", "meanrating")
_OF_TRIALS = ("participant", "trial", "rt")
COUNTS = ("yes", "no", "total")
LISTS = ("yes_targets", "no_targets")
SEQUENCE_ROLES = (*SEQUENCE_NAMES, "trial", "response", "participant", "rt", *COUNTS)


def _plain(header: str) -> str:
    return re.sub(r"[\s_.()\[\]-]", "", header).casefold()


def names_a_mean(header: str) -> bool:
    return _plain(header) in _MEANS


def feature_roles(features: Sequence[str]) -> dict[str, str]:
    """Each feature is a role of its own, which its column plays."""
    return {f"feature {name}": name for name in features}


@dataclass(frozen=True, eq=False)
class Roles:
    """Assigns roles to columns by their usual names, or by the header that was `chosen` for a role.

    Choosing an empty header turns the role off. A column listed in `attributes` gets a role only if it is
    chosen for one. In a wide file, the columns `items` hold the answers.

    A table that only goes with the responses has a `remedy`, which describes a good one. `--column` does not
    apply to it, so a chosen header is merely preferred.
    """

    needed: Sequence[str]
    optional: Sequence[str] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)
    attributes: Collection[str] = ()
    items: Collection[str] = ()
    remedy: str = ""
    has_responses: bool = False
    are_ratings: bool = False
    may_be_counts: bool = True
    # The option that named the features.
    option: str = "features"

    @classmethod
    def of(cls, options: Options, items: Collection[str] = (), attributes: Collection[str] = ()) -> Self:
        """The roles of a file of responses."""
        chosen = {str(role).strip().lower(): str(header).strip() for role, header in options.columns.items()}
        known: Collection[str] = SEQUENCE_ROLES if options.features and not items else USUAL_NAMES
        may_be_counts = not options.universe.takes_choices
        if options.series:
            known = ["response", "participant", "rt", "total"]
        known = [role for role in known if may_be_counts or role not in ("yes", "no")]
        for role in chosen:
            if role in SEQUENCE_NAMES and role not in known:
                remedy = "Name their --features or --inputs too"
                raise InputError(f"{role} is a role only in a dataset of objects or functions. {remedy}.")
            if role not in known:
                raise InputError(f"{quoted(role)} is not a role. The roles are {', '.join(known)}.")
            if items and chosen[role] and role != "participant":
                raise InputError(f"With --items, --column can name the participant, but not {role}.")
        kinds = {"a response": ["response"], "counts": COUNTS, "lists of targets": LISTS}
        if (named := [kind for kind, roles in kinds.items() if any(map(chosen.get, set(roles) - {"total"}))])[
            1:
        ]:
            raise InputError(f"--column names both {named[0]} and {named[1]}. Choose one or the other.")
        if items:
            return cls([], ["participant"], chosen, set(items), items)
        if options.series:
            # The file's own trial numbers count series, and so stay an attribute.
            chosen |= {"series": options.series.strip(), "trial": ""}
            return cls(["series"], [], chosen, attributes, has_responses=True, may_be_counts=False)
        features = feature_roles(options.features)
        needed = [*features, "trial", "label"] if features else ["examples", "target"]
        optional = ["sequence", "position"] if features else ["negatives"]
        chosen |= features
        return cls(
            needed,
            optional,
            chosen,
            attributes,
            has_responses=True,
            are_ratings=bool(options.scale),
            may_be_counts=may_be_counts,
            option=options.universe.option,
        )

    def count_known(self, headers: Sequence[str]) -> int:
        """Count the items or roles that are named, except the counts: data may well hold "yes" and "no"."""
        if self.items:
            return len(set(map(str.casefold, self.items)) & {header.strip().casefold() for header in headers})
        return len(self.candidates(headers).keys() - set(COUNTS))

    def suffice(self, headers: Sequence[str]) -> bool:
        found = self.candidates(headers)
        return self.count_known(headers) > 0 and all(role in found for role in self._layout(found)[0])

    def check(self, name: str, headers: Sequence[str]) -> None:
        """Refuse headers that lack a role which is needed or was chosen."""
        found = self.candidates(headers)
        needed, _ = self._layout(found)
        present = f"Its columns are {listed(headers)}."
        if self.items and not self.suffice(headers):
            some = listed(self.items, 5)
            raise InputError(f"{name} has none of the columns that --items names: {some}. {present}")
        for role, header in self.chosen.items():
            if header and role not in found and not self.remedy:
                flag = f"--{self.option}" if role.startswith("feature ") else f"--column {role}"
                flag = "--series" if role == "series" else flag
                raise InputError(f"{name} has no column {quoted(header)} ({flag}). {present}")
        for role in (role for role in needed if role not in found):
            remedy = self.remedy or f"Name one with --column {role}=HEADER."
            if role == "response" and self.may_be_counts and not self.are_ratings:
                role += ", nor two of the counts yes, no and total"
                remedy += " For mean ratings, give --scale, as in 1..7." * any(map(names_a_mean, headers))
            raise InputError(f"{name} has no column for the role {role}. {present} {remedy}")
        if self.are_ratings and "response" not in needed:
            kind = "lists of targets" if LISTS[0] in needed else "counts"
            raise InputError(f"{name} holds {kind}, and --scale is for ratings. Leave it out.")

    def assign(self, sheet: Sheet) -> Sheet:
        """A column takes a role only if no other could. Columns without a role are attributes."""
        self.check(sheet.name, sheet.headers)
        found = self.candidates(sheet.headers)
        # psiTurk's own column comes before one inside its JSON, and one with values before an empty one.
        claims = [(column.outer, any(column.values)) for column in sheet.columns]
        roles = [role for group in self._layout(found) for role in group if role in found]
        sheet = replace(sheet, roles={role: max(found[role], key=claims.__getitem__) for role in roles})
        role_at: dict[int, str] = {}
        for role, at in sheet.roles.items():
            is_open = not (role in self.chosen or self.remedy)
            if rivals := rivals_of(sheet, role, found[role], self.attributes if is_open else sheet.headers):
                choice = f"Choose with --column {role}=HEADER, as in --column {quote(f'{role}={rivals[0]}')}"
                remedy = "Rename one" if self.remedy or rivals[0] == sheet.headers[at] else choice
                doubt = f"the columns {listed([sheet.headers[at], *rivals])} could each be the {role}"
                raise InputError(f"{sheet.name} is ambiguous: {doubt}. {remedy}.")
            if (other := role_at.setdefault(at, role)) != role:
                raise InputError(f"--column makes {quoted(sheet.headers[at])} both {other} and {role}.")
        return sheet

    def candidates(self, headers: Sequence[str]) -> dict[str, list[int]]:
        """The positions of the columns that could play each role."""
        found = {role: own for role, header in self.chosen.items() if (own := positions_of(header, headers))}
        taken = {at for positions in found.values() for at in positions}
        free = {at: _plain(name) for at, name in enumerate(headers) if name.strip() not in self.attributes}
        # The last resort serves only if no other column does. `concept` often holds the concept's label.
        last_resort = {"responseid": "participant"} if self.items else {"concept": "examples"}
        for names in (self._usual, {} if "label" in self.needed else last_resort):
            settled = {*found, *(() if self.remedy else self.chosen)}
            for at, name in free.items():
                if name in names and names[name] not in settled and at not in taken:
                    found.setdefault(names[name], []).append(at)
        return found

    @cached_property
    def _usual(self) -> dict[str, str]:
        """The role that goes by each name."""
        roles = [*self.needed, *self.optional, *(SEQUENCE_ROLES if "label" in self.needed else USUAL_NAMES)]
        spellings = {role: [role, *(USUAL_NAMES | SEQUENCE_NAMES).get(role, "").split()] for role in roles}
        usual = {_plain(name): role for role, names in spellings.items() for name in names}
        return usual | dict.fromkeys(_MEANS if self.are_ratings else (), "response")

    def _layout(self, found: Collection[str]) -> tuple[Sequence[str], Sequence[str]]:
        """The roles that a file with these columns needs, and those that it has use for."""
        if not self.has_responses:
            return self.needed, self.optional
        if any(map(self.chosen.get, LISTS)) or "target" not in found and any(role in found for role in LISTS):
            return ["examples", *LISTS], [*self.optional, *_OF_TRIALS]
        counts = [role for role in COUNTS if role in found]
        look_like_counts = "response" not in found and (counts[1:] or "yes" in found and not self.are_ratings)
        if self.may_be_counts and (look_like_counts or any(map(self.chosen.get, COUNTS))):
            return [*self.needed, *(counts if counts[1:] else COUNTS)], self.optional
        return [*self.needed, "response"], [*self.optional, *_OF_TRIALS]
