"""A file and the fits wanted of it, checked as a whole before any of it is stored."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from lotfit.dataset import Dataset, save_dataset
from lotfit.errors import GrammarError, InputError
from lotfit.fit import Fit
from lotfit.lab import Lab
from lotfit.messages import log
from lotfit.model.grammar import Grammar, is_searched, load_grammar
from lotfit.model.learner import generalise
from lotfit.model.observations import Observations
from lotfit.model.space import Space
from lotfit.options import FitSettings, read_settings
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.reading import Reading, read_responses
from lotfit.reading.files import file_stem
from lotfit.store import names


@dataclass(frozen=True, eq=False)
class Analysis:
    """`dataset_names` are tried in order, until one is free or already holds these data."""

    reading: Reading
    columns: Mapping[str, str]
    dataset_names: Sequence[str]
    grammars: Sequence[str]
    exclude: Sequence[str]
    settings: Mapping[str, Any]

    @classmethod
    def checked(
        cls,
        files: Sequence[Path],
        name: str | None,
        columns: Mapping[str, str],
        domain: int,
        grammars: Sequence[str],
        exclude: Sequence[str],
        settings: Mapping[str, Any],
    ) -> Self:
        """Needs no store. The quick checks come first."""
        if name is not None:
            names.check_name(name)
        asked, rules = read_settings(FitSettings, dict(settings)), parse_rules(exclude)
        loaded = [load_grammar(grammar) for grammar in grammars]
        for grammar in loaded:
            asked.completed(grammar)
        reading = read_responses(files, columns=columns, domain=domain)
        data = Observations.of(reading.table, apply_rules(reading.table, rules).kept)
        for grammar in loaded:
            _check_grammar(grammar, data, asked)
        dataset_names = [name] if name else _default_names(files, reading, columns)
        return cls(reading, columns, dataset_names, grammars, exclude, settings)

    def queue(self, lab: Lab) -> tuple[Dataset, list[Fit]]:
        for note in self.reading.notes:
            log.warning("%s", note)
        dataset = self._store(lab, *self.dataset_names)
        fits = [lab.fit(dataset.name, each, exclude=self.exclude, **self.settings) for each in self.grammars]
        return dataset, list(dict.fromkeys(fits))

    def _store(self, lab: Lab, name: str, *others: str) -> Dataset:
        # Lab.import_data would read the files a second time.
        origin = {"files": self.reading.sources, "columns": dict(self.columns)}
        try:
            return save_dataset(lab._session.database, name, self.reading.table, origin, self.reading.skipped)
        except InputError:
            if not others:
                raise
        return self._store(lab, *others)


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not be made or written to, without making it."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):  # noqa: PTH112 (Path.is_dir can raise)
        raise InputError(f"Cannot write to {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write to {folder}: you may not write in {nearest}.")
    if (folder / "report.html").is_dir():
        raise InputError(f"Cannot write {folder / 'report.html'}: a folder has that name.")


def _check_grammar(grammar: Grammar, data: Observations, settings: FitSettings) -> None:
    if grammar.domain != data.domain:
        raise GrammarError(
            f"The data have the domain 1..{data.domain}, but the grammar {grammar.name!r} has "
            f"1..{grammar.domain}. Change --domain, or derive a grammar that matches, in a file with the "
            f"lines 'extends {grammar.name}' and 'domain {data.domain}'."
        )
    if settings.alpha == 1 and not is_searched(grammar):
        # Raises if no hypothesis explains some set of examples.
        generalise(Space.enumerate(grammar).terms, grammar.initial_theta, 1.0, data.example_sets)


def _default_names(files: Sequence[Path], reading: Reading, columns: Mapping[str, str]) -> list[str]:
    stem = (file_stem(files[0]) if len(files) == 1 else files[0].resolve().parent.name)[:150].strip()
    stem = stem if names.is_valid(stem) else "data"
    content = json.dumps([reading.sources, dict(columns), reading.table.domain], sort_keys=True)
    return [stem, f"{stem}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"]
