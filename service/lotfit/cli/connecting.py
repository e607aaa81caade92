"""The Lab that a command works on."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lotfit.lab import Lab


def open_lab() -> "Lab":
    """Connects at its first need, so that neither a bad file nor an enumerated learner starts servers."""
    from lotfit.lab import Lab
    from lotfit.session import Session
    from lotfit.store.servers import Servers

    return Lab(Session(Servers.configured()))
