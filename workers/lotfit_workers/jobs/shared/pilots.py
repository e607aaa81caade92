"""A finished fit, as the pilot of another study."""

from lotfit_workers.inference.sizing import BySitting, Study
from lotfit_workers.jobs.shared.finished import FinishedFit


def as_study(fit: FinishedFit) -> Study:
    return Study(fit.likelihood, len(fit.data.participants), fit.components, fit.geometry)


def by_sitting(fit: FinishedFit) -> BySitting | None:
    return None if fit.model.population.needs_participants else BySitting(fit.model, fit.terms, fit.data)
