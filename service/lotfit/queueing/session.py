"""What a Lab and its jobs share: the store, and the data last read from it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

from lotfit.local.servers import Servers
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.query.filtered import FilteredDataset
from lotfit.specs.details import RequestDetail
from lotfit.store.data.datasets import find_dataset, load_dataset
from lotfit.store.database import Database
from lotfit.store.results.fits import StoredFit


class Session:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        # A sweep of fits reads its dataset once. Datasets never change, so the digest names the content.
        self._filtered = lru_cache(maxsize=2)(self._load)

    @cached_property
    def database(self) -> Database:
        """Connects on first use, which starts a private store if it is not running."""
        return self.servers.connect()

    def close(self) -> None:
        if "database" in vars(self):
            self.database.close()

    def stored_fit(self, detail: RequestDetail) -> StoredFit:
        return StoredFit(self.database, detail, self.filtered)

    def filtered(
        self, dataset: str, exclude: str | Sequence[str] | None, attribute: str | None = None
    ) -> FilteredDataset:
        """Apply exclusion rules. Only the attributes that they name are loaded, and `attribute`."""
        rules = tuple(rule.text for rule in parse_rules(exclude or ()))
        found = find_dataset(self.database, getattr(dataset, "name", dataset))
        return self._filtered(found.name, (found.id, found.digest), rules, attribute)

    def _load(
        self, name: str, _identity: tuple, texts: tuple[str, ...], attribute: str | None
    ) -> FilteredDataset:
        dataset, rules = find_dataset(self.database, name), parse_rules(texts)
        table = load_dataset(self.database, dataset, {attribute, *(rule.attribute for rule in rules)})
        return FilteredDataset(dataset, list(texts), table, apply_rules(table, rules))
