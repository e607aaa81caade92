"""What a simulation or a recovery draws from: the true model, and the trials to answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from lotfit.errors import InputError
from lotfit.model.grammar import Grammar
from lotfit.model.responses import ResponseTable
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.specs.settings import FitSettings, SimulationSettings, read_settings
from lotfit.store.results.fits import StoredFit

# The trials and the responses each have a random stream of their own.
TRIALS, RESPONSES = range(2)


def generator(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


class Design(NamedTuple):
    """The trials of the dataset `like`, or else of a made-up experiment with so many `participants`."""

    like: str | None
    exclude: Sequence[str] | None
    participants: int | None


@dataclass(frozen=True)
class Truth:
    """A fit's MAP, or a grammar that may have been given `weights`."""

    source: WeightedModel
    design: Design
    weights: dict[str, float] | None = None

    @classmethod
    def of_grammar(
        cls,
        session: Session,
        grammar: Grammar,
        weights: Mapping[str, float] | None,
        design: Design,
        settings: Mapping[str, Any],
    ) -> Self:
        source = WeightedModel.of_grammar(session, grammar, weights, read_settings(FitSettings, settings))
        return cls(source, design, {key: float(weights[key]) for key in weights} if weights else None)

    @classmethod
    def of_fit(cls, session: Session, fit: StoredFit, design: Design) -> Self:
        """The trials are the fit's own, unless others are asked for."""
        if design.like is None and design.participants is None:
            exclude = fit.settings.exclude if design.exclude is None else design.exclude
            design = Design(fit.detail.dataset, exclude, None)
        return cls(WeightedModel.of_fit(session, fit), design)

    @property
    def fit_name(self) -> str | None:
        return self.source.fit.name if self.source.fit else None

    def trials(self, seed: int) -> ResponseTable:
        """Return the trials, with every response still no."""
        (like, exclude, participants), model = self.design, self.source.model
        if like is not None and participants is not None:
            raise InputError(
                "The design comes from a dataset here, so the number of participants cannot be chosen."
            )
        if like is None and exclude:
            raise InputError("Exclusion rules need a dataset to apply to. Name one to take the design from.")
        if like is None:
            count = read_settings(SimulationSettings, {"participants": participants}).participants
            return ResponseTable.made_up(model.universe, count, generator(seed, TRIALS))
        data = self.source.session.filtered(like, exclude)
        data.check_grammar(model.grammar)
        return data.table.unanswered(data.selection.kept)
