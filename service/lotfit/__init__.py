"""Infer the rule probabilities of a language of thought from people's judgements of concepts.

The names listed here are the public interface. The modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lotfit.errors import (
    GrammarError,
    InputError,
    JobError,
    LotfitError,
    NotFoundError,
    StoreError,
    WaitTimeoutError,
)
from lotfit.version import VERSION as __version__

if TYPE_CHECKING:
    from lotfit.dataset import Dataset
    from lotfit.fit import Fit
    from lotfit.job import Job
    from lotfit.lab import Lab
    from lotfit.prediction import Prediction
    from lotfit.query.evaluation import Evaluation
    from lotfit.studies import Comparison, Design, Power, Recovery, Search
    from lotfit.sweep import Sweep

__all__ = [
    "Comparison",
    "Dataset",
    "Design",
    "Evaluation",
    "Fit",
    "GrammarError",
    "InputError",
    "Job",
    "JobError",
    "Lab",
    "LotfitError",
    "NotFoundError",
    "Power",
    "Prediction",
    "Recovery",
    "Search",
    "StoreError",
    "Sweep",
    "WaitTimeoutError",
    "__version__",
]

# Loaded on first use, so that `lotfit --help` does not wait for pandas.
_MODULES = {
    **{"Dataset": "dataset", "Fit": "fit", "Job": "job", "Lab": "lab", "Prediction": "prediction"},
    **dict.fromkeys(["Comparison", "Design", "Power", "Recovery", "Search"], "studies"),
    "Evaluation": "query.evaluation",
    "Sweep": "sweep",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lotfit' has no attribute {name!r}")
    return getattr(import_module(f"lotfit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
