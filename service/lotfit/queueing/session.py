"""What a Lab and its jobs share: the store, and the data last read from it."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from lotfit.local.servers import Address, Servers
from lotfit.model.responses import ResponseTable
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.query.filtered import FilteredDataset
from lotfit.specs.details import DatasetDetail, RequestDetail
from lotfit.store.data.datasets import find_dataset, load_dataset
from lotfit.store.database import Database
from lotfit.store.results.fits import StoredFit


class Session:
    def __init__(self, servers: Servers) -> None:
        self.servers = servers
        # A sweep of fits reads its dataset once. Datasets never change, so the digest names the content.
        self._filtered = lru_cache(maxsize=2)(self._load)

    def __reduce__(self) -> tuple:
        """multiprocessing and joblib send only where the store is."""
        return _session_at, (self.servers.address(),)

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
        self, dataset: str, exclude: str | Sequence[str] | None, attributes: Sequence[str] = ()
    ) -> FilteredDataset:
        """Apply exclusion rules. Only the attributes that they name are loaded, and these `attributes`."""
        rules = tuple(rule.text for rule in parse_rules(exclude or ()))
        found = find_dataset(self.database, getattr(dataset, "name", dataset))
        return self._filtered(found.name, (found.id, found.digest), rules, tuple(attributes))

    def with_attribute(self, dataset: DatasetDetail, attribute: str) -> ResponseTable:
        return load_dataset(self.database, dataset, [attribute])

    def _load(
        self, name: str, _identity: tuple, texts: tuple[str, ...], attributes: tuple[str, ...]
    ) -> FilteredDataset:
        dataset, rules = find_dataset(self.database, name), parse_rules(texts)
        table = load_dataset(self.database, dataset, {*attributes, *(rule.attribute for rule in rules)})
        return FilteredDataset(dataset, list(texts), table, apply_rules(table, rules))


@cache
def _session_at(address: Address) -> Session:
    """All that a process receives shares one session, and so one pool of connections."""
    return Session(Servers.at(address))
