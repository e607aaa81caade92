"""What a Lab and its jobs share: the store, and the data last read from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

from lotfit.errors import GrammarError
from lotfit.model.grammar import Grammar
from lotfit.model.observations import Observations
from lotfit.model.responses import ResponseTable
from lotfit.query.exclusions import Selection, apply_rules, parse_rules
from lotfit.store.database import Arguments, Database
from lotfit.store.datasets import find_dataset, load_dataset
from lotfit.store.servers import Servers
from lotfit.store.sql import read_frame


@dataclass(frozen=True, eq=False)
class Selected:
    """A dataset after exclusions. `rules` are in their canonical spelling."""

    dataset: Any
    rules: list[str]
    table: ResponseTable
    selection: Selection

    @cached_property
    def observations(self) -> Observations:
        return Observations.of(self.table, self.selection.kept)

    def check_domain(self, grammar: Grammar) -> None:
        if grammar.domain != self.table.domain:
            raise GrammarError(
                f"The dataset {self.dataset.name!r} has the domain 1..{self.table.domain}, but the grammar "
                f"{grammar.name!r} has 1..{grammar.domain}. Derive one that matches, in a file with "
                f"the lines 'extends {grammar.name}' and 'domain {self.table.domain}'."
            )


class Session:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        # A sweep of fits reads its dataset once. Datasets never change, so the digest names the content.
        self._select = lru_cache(maxsize=2)(self._load)

    @cached_property
    def database(self) -> Database:
        return self.servers.connect()

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def frame(self, query: str, arguments: Arguments = None) -> pd.DataFrame:
        return read_frame(self.database, query, arguments)

    def select(
        self, dataset: str, exclude: str | Sequence[str] | None, attribute: str | None = None
    ) -> Selected:
        """Apply exclusion rules. Only the attributes that they name are loaded, and `attribute`."""
        rules = tuple(rule.text for rule in parse_rules(exclude or ()))
        found = find_dataset(self.database, getattr(dataset, "name", dataset))
        return self._select(found.name, (found.id, found.digest), rules, attribute)

    def _load(self, name: str, _identity: tuple, texts: tuple[str, ...], attribute: str | None) -> Selected:
        dataset, rules = find_dataset(self.database, name), parse_rules(texts)
        table = load_dataset(self.database, dataset, {attribute, *(rule.attribute for rule in rules)})
        return Selected(dataset, list(texts), table, apply_rules(table, rules))
