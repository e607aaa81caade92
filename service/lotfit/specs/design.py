"""The computation of a design: choose stimuli and their targets, and measure what they gain."""

from pydantic import Field

from lotfit.model.limits import MAX_DOMAIN
from lotfit.specs.base import Digest, Key, Record, Spec, StoredQuestion, StoredSet
from lotfit.specs.settings import MAX_PARTICIPANTS, Names, Seed, Settings

MAX_FITS = 5
MAX_SETS = 300
# A baseline that would need more than so many times the responses may never catch up.
MOST_GAIN = 1000.0


class Dealing(Settings):
    sets_per_participant: int | None = Field(default=None, ge=1)


class DesignSettings(Dealing):
    """`candidates` names the user's table of them."""

    fits: list[str]
    sets: int = Field(ge=1, le=MAX_SETS)
    targets: int | None = Field(default=None, ge=1, le=MAX_DOMAIN)
    set_sizes: list[int] | None = None
    about: Names = []
    include_sets: list[str] | list[StoredSet] = []
    omit_sets: list[str] | list[StoredSet] = []
    include_targets: list[int] = []
    omit_targets: list[int] = []
    candidates: str | None = None
    participants: int = Field(default=25, ge=1, le=MAX_PARTICIPANTS)
    replicates: int = Field(default=100, ge=1, le=10_000)
    seed: Seed = 0


class FitWithSpaces(Record):
    """A finished fit, and the spaces whose union serves some stimuli that may be new to it.

    For new sequences it has their universe as `shown`, and a `grammar` with the calls that they need.
    """

    fit: Key
    spaces: list[Key]
    grammar: Digest | None = None
    shown: Digest | None = None

    def needs(self) -> list[Key]:
        return [self.fit, *self.spaces]


class DesignSpec(Spec):
    """The first `required` candidates must be chosen. One with no targets of its own may have any.

    `about` has positions in the vector of the one fit's central learner. If it is empty, all of them count.
    """

    kind = "design"

    fits: list[FitWithSpaces]
    candidates: list[StoredQuestion]
    # A hash of the user's own candidates, by which a request with other ones is told from a repeat.
    offered: str = ""
    required: int
    sets: int
    targets: int
    about: list[int]
    include_targets: list[int]
    omit_targets: list[int]
    participants: int
    sets_each: int
    replicates: int
    seed: int

    def needs(self) -> list[Key]:
        return [key for fit in self.fits for key in fit.needs()]
