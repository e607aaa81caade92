"""The errors that users are meant to see."""


class LotfitError(Exception):
    """A problem that the user can mend. Its message names the cause."""


class InputError(LotfitError, ValueError):
    """A file, name or setting is malformed, ambiguous or impossible."""


class GrammarError(InputError):
    """A grammar cannot be read or used."""


class NotFoundError(LotfitError, LookupError):
    """Nothing in the store has this name."""


class StoreError(LotfitError):
    """A server cannot be reached or started, or the store refuses the action."""


class JobError(LotfitError):
    """A job failed, was cancelled or has not finished."""


class WaitTimeoutError(JobError, TimeoutError):
    """The wait ran out. The job goes on."""
