"""Work out what a report needs for example sets that the user chose, so that the report itself only reads."""

from collections.abc import Iterable, Sequence

from lotfit.errors import InputError
from lotfit.model.trials import Stimulus
from lotfit.model.universe.example_sets import parse_stimuli
from lotfit.query.results import ChosenStimuli
from lotfit.queueing.predicting import WeightedModel
from lotfit.queueing.session import Session
from lotfit.store.results.fits import StoredFit


def choose_stimuli(
    session: Session, fits: Sequence[StoredFit], given: Sequence[str | Iterable[int]]
) -> list[ChosenStimuli]:
    """Return one for each fit. May queue a search for each set that is new to a searched fit."""
    domains = [fit.model.grammar.domain for fit in fits if not fit.model.grammar.objects]
    if len(given) and not domains:
        raise InputError("Example sets are drawn for fits of numbers, and there is none here.")
    stimuli = parse_stimuli(given, max(domains, default=0))
    return [_for_fit(session, fit, stimuli) for fit in fits]


def _for_fit(session: Session, fit: StoredFit, stimuli: Sequence[Stimulus]) -> ChosenStimuli:
    if fit.model.grammar.objects:
        return ChosenStimuli([], [], {})
    canonical = fit.model.evidence.canonical
    possible = [each for each in stimuli if max(map(abs, each)) <= fit.model.universe.size]
    fitted = set(map(canonical, fit.stimuli())) if possible else set()
    unfitted = [each for each in possible if canonical(each) not in fitted]
    p_yes = {}
    if unfitted:
        at_map = WeightedModel.of_fit(session, fit)
        p_yes = {each: at_map.p_yes([each])[0] for each in unfitted}
    return ChosenStimuli(possible, [each for each in stimuli if each not in possible], p_yes)
