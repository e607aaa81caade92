"""The import and the fits that `lotfit analyze` asks for, all checked before anything is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from lotfit.dataset import Dataset, dataset_of
from lotfit.fit import Fit
from lotfit.lab import Lab
from lotfit.model.assembly import Model
from lotfit.model.grammar import applied_to
from lotfit.model.observations import Observations
from lotfit.model.predictor import Predictor
from lotfit.query.covariates import model_of
from lotfit.query.exclusions import apply_rules, parse_rules
from lotfit.queueing.imports import Import, ImportRequest
from lotfit.queueing.session import Session
from lotfit.reading.grammars import load_grammar
from lotfit.specs.settings import FitSettings, read_settings


@dataclass(frozen=True, eq=False)
class Analysis:
    data: Import
    grammars: Sequence[str]
    exclude: Sequence[str]
    settings: Mapping[str, Any]

    @classmethod
    def checked(
        cls,
        session: Session,
        request: ImportRequest,
        grammars: Sequence[str],
        exclude: Sequence[str],
        settings: Mapping[str, Any],
    ) -> Self:
        """Read the files and check them against the grammars, rules and settings. Nothing is stored.

        The settings, rules and grammars are checked first, because reading the files can be slow.
        """
        settings = dict(settings)
        primitives = settings.pop("primitives", None)
        asked = read_settings(FitSettings, settings)
        rules = parse_rules(exclude)
        loaded = [load_grammar(grammar, primitives) for grammar in grammars]
        completed = [asked.completed(grammar) for grammar in loaded]
        data = Import.read(session, request)
        table = data.reading.stored_table
        if not grammars:
            grammars = table.universe.usual_grammars
            loaded = [load_grammar(grammar, primitives) for grammar in grammars]
            completed = [asked.completed(grammar) for grammar in loaded]
        kept = apply_rules(table, rules).kept
        observations = Observations.of(table, kept)
        for own, grammar in zip(completed, loaded, strict=True):
            own.for_data(observations)
            _check_model(
                model_of(own, own.grammar_to_fit(applied_to(grammar, table.universe)), table, kept),
                observations,
            )
        return cls(data, grammars, exclude, settings | {"primitives": primitives})

    def queue(self, lab: Lab) -> tuple[Dataset, list[Fit]]:
        dataset = dataset_of(self.data.store())
        fits = [
            lab.fit(dataset.name, grammar, exclude=self.exclude, **self.settings) for grammar in self.grammars
        ]
        return dataset, list(dict.fromkeys(fits))


def _check_model(model: Model, data: Observations) -> None:
    model.check_data(data)
    initial = model.initial_estimates
    model.rehearse()
    if model.evidence.is_noise_free(model.central_learner(initial).values) and (space := model.space.build()):
        # This raises an error if some stimulus rules out every hypothesis.
        Predictor.in_space(model, data.stimuli, space.terms).predict(initial)
