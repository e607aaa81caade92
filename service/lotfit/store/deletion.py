"""Make a read give the whole of its result or NotFoundError, although another user may be deleting it.

A deletion is one transaction, and no id is used twice. So if the thing is still there after it has been read,
it was there, whole and under its name, for every query that read it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from lotfit.errors import NotFoundError
from lotfit.store.database import Database

_DETAILS = {"job": "request_detail", "dataset": "dataset_detail"}


@contextmanager
def unless_deleted(database: Database, what: Literal["job", "dataset"], stored_id: int) -> Iterator[None]:
    def require_present() -> None:
        if not database.row(f"SELECT id FROM lotfit_private.{_DETAILS[what]} WHERE id = %s", [stored_id]):
            raise NotFoundError(f"That {what} has been deleted.") from None

    try:
        yield
    except Exception:
        require_present()
        raise
    require_present()
