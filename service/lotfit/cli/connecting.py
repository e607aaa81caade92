"""The Lab that a command works on."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lotfit.lab import Lab
    from lotfit.queueing.session import Session


def open_session() -> "Session":
    """Return a session that connects on first use, so a command that needs no store starts no servers."""
    from lotfit.local.servers import Servers
    from lotfit.queueing.session import Session

    return Session(Servers.configured())


def open_lab(session: "Session | None" = None) -> "Lab":
    from lotfit.lab import Lab

    return Lab(session or open_session())
