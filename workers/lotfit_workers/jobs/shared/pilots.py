"""A finished fit, as the pilot of another study."""

from lotfit_workers.inference.sizing import BySitting, Study
from lotfit_workers.jobs.shared.finished import FinishedFit


def as_study(fit: FinishedFit) -> Study:
    people = len(fit.data.participants)
    return Study(fit.likelihood, people, fit.components, fit.geometry, {people: fit.geometry.mode})


def by_sitting(fit: FinishedFit) -> BySitting | None:
    return None if fit.model.population.needs_participants else BySitting(fit.model, fit.terms, fit.data)
