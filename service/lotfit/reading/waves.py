"""Add the responses of more files to those of a stored dataset."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lotfit.errors import InputError
from lotfit.messages import log
from lotfit.model.limits import DEFAULT_DOMAIN
from lotfit.model.responses import SOURCE_FILE, ResponseTable
from lotfit.model.universe import Universe
from lotfit.reading.choices import ChosenAnswers, judgements
from lotfit.reading.files import file_stem
from lotfit.reading.frames import read_frame
from lotfit.reading.joining import join_parts
from lotfit.reading.options import Options
from lotfit.reading.part import read_part
from lotfit.reading.responses import Reading
from lotfit.reading.roles import Roles
from lotfit.reading.rows import Rows
from lotfit.reading.things import as_frame
from lotfit.specs.details import DatasetDetail
from lotfit.text import counted, joined, listed, natural_key

WAVE = "wave"
# The options that hold for later files too. Giving one replaces all of its group.
_INHERITED = (("features", "inputs", "series"), ("yes", "no", "scale", "choices"), ("where",), ("rt_unit",))


@dataclass(frozen=True, eq=False)
class Earlier:
    """The stored dataset that is added to, with all its attributes."""

    dataset: DatasetDetail
    table: ResponseTable

    @property
    def files(self) -> list[dict[str, str]]:
        return self.dataset.provenance.get("files", [])

    @property
    def waves(self) -> int:
        return self.dataset.provenance.get("waves", 1)

    def options(self, given: Mapping[str, Any]) -> Options:
        """Return the options that it was read with, unless others are `given`. An empty one means none."""
        universe, recorded = self.table.universe, self.dataset.provenance
        taken = {
            name: recorded[name]
            for group in _INHERITED
            for name in group
            if name in recorded and all(given.get(other) is None for other in group)
        }
        columns = {**recorded.get("columns", {}), **(given.get("columns") or {})}
        if flags := list(_as_flags(taken | {"column": columns})):
            log.info("Reading as for %r, with %s.", self.dataset.name, " ".join(flags))
        own = {name: value for name, value in given.items() if _is_given(value)}
        own["columns"] = columns
        # A simulated dataset has recorded no options.
        if universe.sequences and (taken | own).keys().isdisjoint(_INHERITED[0]):
            taken[universe.option] = universe.input_names
        elif things := universe.things:
            taken[universe.option] = as_frame(things)
        if not universe.option and own.get("domain", DEFAULT_DOMAIN) == DEFAULT_DOMAIN:
            own["domain"] = universe.inputs
        options = Options.of(**taken | own)
        if isinstance(options.answers, ChosenAnswers) and not options.answers.are_named:
            are_judgements = universe.choices == judgements().choices
            answers = judgements() if are_judgements else ChosenAnswers(known=universe.choices.options)
            options = replace(options, answers=answers)
        stems = {file_stem(Path(file["file"])) for file in self.files}
        people = set(self.table.participants)
        return replace(options, files_are_people=bool(people) and people <= stems)

    def joined(self, new: Reading, options: Options) -> Reading:
        """Every response gains the attributes wave and source_file, unless its file had such a column."""
        name, provenance = self.dataset.name, self.dataset.provenance
        self._check(new, options)
        only_file = self.files[0]["file"] if len(self.files) == 1 else name
        tables = [
            self.table.with_attributes({WAVE: 1.0, SOURCE_FILE: only_file}),
            new.with_source_files().with_attributes({WAVE: self.waves + 1.0}),
        ]
        rows = Rows.of(*tables)
        frames, on_ids = _with_chosen_sessions(rows, name, options.sessions)
        table = _read(frames, [f"the dataset {name!r}", "the new data"], rows.options, new.table.universe)
        kind = "simulated " * ("simulated" in provenance)
        added = f"These responses are wave {self.waves + 1}, and were added to earlier {kind}ones."
        notes = [added, *on_ids, *_on_sequences(rows, table), *_on_attributes(name, self.table, new.table)]
        return replace(
            new,
            table=table,
            notes=(*new.notes, *notes),
            account=(*new.account, added),
            sources=(*self.files, *new.sources),
            skipped=provenance["skipped"] + new.skipped,
        )

    def _check(self, new: Reading, options: Options) -> None:
        name = self.dataset.name
        if (then := _kind(self.table)) != (now := _kind(new.table)):
            raise InputError(f"The dataset {name!r} holds {then}, but the new data hold {now}.")
        if options.record().get("where") != self.dataset.provenance.get("where"):
            return
        known = {file["sha256"]: file["file"] for file in self.files}
        for file in (file for file in new.sources if file["sha256"] in known):
            # Two people can give the same answers.
            if not options.files_are_people or file in self.files:
                raise InputError(
                    f"{file['file']} is in the dataset {name!r} already, as {known[file['sha256']]}, so its "
                    "responses would count twice."
                )


def _is_given(value: Any) -> bool:
    return value is not None and not (
        isinstance(value, str | list | tuple | dict) and not any(map(str, value))
    )


def _as_flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            pairs = ((key, [own] if isinstance(own, str) else own) for key, own in value.items())
            texts = [f"{key}={text}" for key, values in pairs for text in values]
        elif name == "scale":
            texts = ["..".join(f"{end:g}" for end in value)]
        else:
            texts = (
                [value] if isinstance(value, str) else value if name in ("yes", "no") else [",".join(value)]
            )
        yield from (f"--{name.replace('_', '-')} {shlex.quote(text)}" for text in texts)


def _kind(table: ResponseTable) -> str:
    universe = table.universe
    shown = f" with {joined(sorted(universe.input_names))}" if universe.sequences else ""
    shown = shown if universe.option else f" up to {universe.inputs}"
    answers = "ratings" if table.are_ratings else "responses"
    ids = "with" if table.participants else "without"
    return f"{answers} to {universe.name}{shown}, {ids} participants' ids"


def _with_chosen_sessions(rows: Rows, name: str, how: str | None) -> tuple[list[pd.DataFrame], list[str]]:
    """Deal with the ids that both waves have. A sequence that is named after its one participant follows."""
    person, sequence = rows.header("participant"), rows.header("sequence")
    if not person:
        return rows.frames, []
    columns = []
    for frame in rows.frames:
        are_own = sequence and (frame[person].isna() | (frame[person] == frame[sequence])).all()
        columns.append([sequence, person] if are_own else [person])
    ids = [frame[own[0]] for frame, own in zip(rows.frames, columns, strict=True)]
    if not (shared := sorted(set(ids[0].dropna()) & set(ids[1].dropna()), key=natural_key)):
        return rows.frames, []
    found = f"The dataset {name!r} and the new data share {counted(len(shared), 'id')}: {listed(shared, 5)}."
    if how is None:
        raise InputError(
            f"{found} Give --sessions separate if they are different people, --sessions merge if they came "
            "back and every response counts, or --sessions first or --sessions last to keep one wave of each."
        )
    frames = []
    for number, (frame, own, owners) in enumerate(zip(rows.frames, columns, ids, strict=True), 1):
        if how == "separate":
            frame = frame.replace({header: {old: f"{old}#{number}" for old in shared} for header in own})
        frames.append(frame[~owners.isin(shared)] if how == ("last", "first")[number - 1] else frame)
    return frames, [f"{found} They are read with --sessions {how}."]


def _read(
    frames: Sequence[pd.DataFrame], names: Sequence[str], given: Mapping[str, Any], universe: Universe
) -> ResponseTable:
    options = Options.of(verbatim=True, **given)
    if universe.things:
        options = replace(options, domain=universe.vocabulary)
    roles = Roles.of(options)
    # The rows have no place that the user would know.
    sheets = [replace(read_frame(frame, name, 0), unit="") for frame, name in zip(frames, names, strict=True)]
    parts = [read_part(roles.assign(sheet), options, None) for sheet in sheets if len(sheet)]
    return join_parts(parts, options, universe.things)[0]


def _on_sequences(rows: Rows, table: ResponseTable) -> Iterator[str]:
    """A wave may stop early in a sequence, or go on with it, but should lack nothing on the way."""
    if not (sequences := table.universe.sequences):
        return
    headers = [rows.header(role) for role in ("sequence", "trial", "position")]
    whole = pd.DataFrame({"sequence": sequences.shown.sequence, "trial": sequences.shown.trial})
    trials = dict(zip(sequences.names, (own for _, own in whole.groupby("sequence")["trial"]), strict=True))
    uneven = {
        str(name)
        for frame in rows.frames
        for name, own in frame[headers].drop_duplicates().groupby(headers[0])[headers[1]]
        if name in trials and trials[str(name)].between(own.min(), own.max()).sum() > len(own)
    }
    if uneven:
        yield (
            f"Warning: The waves show different things in the sequences {listed(sorted(uneven), 5)}, and "
            "everyone is taken to have seen it all. If they did not, give those sequences new names."
        )


def _on_attributes(name: str, stored: ResponseTable, new: ResponseTable) -> Iterator[str]:
    added = {WAVE, SOURCE_FILE}
    if uneven := sorted({*stored.attributes} - added ^ {*new.attributes} - added, key=str):
        yield f"Attributes that only {name!r} or only the new data have: {listed(map(str, uneven))}."
    if own := sorted(added.intersection(new.attributes)):
        yield f"The new data have their own {listed(own)}, whose values are kept."
