"""Work out what a report needs for example sets that the user chose, so that the report itself only reads."""

from collections.abc import Iterable, Sequence

from lotfit.errors import InputError
from lotfit.model.example_sets import domain_size, parse_stimuli
from lotfit.model.stimuli import Stimulus
from lotfit.query.results import NONE_CHOSEN, ChosenStimuli
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.store.results.fits import StoredFit


def choose_stimuli(
    session: Session, fits: Sequence[StoredFit], given: Sequence[str | Iterable[int]]
) -> list[ChosenStimuli]:
    """Return one for each fit. May queue a search for each set that is new to a searched fit."""
    domains = [fit.model.universe.vocabulary for fit in fits if "sets" in fit.model.universe.figures]
    if len(given) and not domains:
        raise InputError("Example sets are drawn for fits of numbers or things, and there is none here.")
    if len(given) and len(set(domains)) > 1 and not all(isinstance(domain, int) for domain in domains):
        raise InputError("Example sets can be drawn only for fits that share their things.")
    stimuli = parse_stimuli(given, max(domains, key=domain_size, default=0))
    return [_for_fit(session, fit, stimuli) for fit in fits]


def _for_fit(session: Session, fit: StoredFit, stimuli: Sequence[Stimulus]) -> ChosenStimuli:
    if "sets" not in fit.model.universe.figures:
        return NONE_CHOSEN
    canonical = fit.model.evidence.canonical
    possible = [stimulus for stimulus in stimuli if max(map(abs, stimulus.code)) <= fit.model.universe.size]
    fitted = set(map(canonical, fit.stimuli())) if possible else set()
    unfitted = [stimulus for stimulus in possible if canonical(stimulus) not in fitted]
    p_yes = {}
    if unfitted:
        at_map = WeightedModel.of_fit(session, fit)
        p_yes = {stimulus: at_map.predict([stimulus])[0] for stimulus in unfitted}
    return ChosenStimuli(possible, [stimulus for stimulus in stimuli if stimulus not in possible], p_yes)
