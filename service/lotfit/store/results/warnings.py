"""Judge a fit by its stored results, and store its warnings."""

import math

from lotfit.model.observations import Observations
from lotfit.model.parameters import Label
from lotfit.query.warnings import Convergence, Findings, SpaceError, warnings_for
from lotfit.specs.fit import FitNotes
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection

# The only rule of a nonterminal always has the probability 1.
_ESTIMATES = """
SELECT nonterminal, name, class AS class_, term, r_hat, ess_bulk, ess_tail FROM lotfit_private.estimate
WHERE computation_id = %s AND (nonterminal IS NULL OR initial < 1) ORDER BY position
"""
_WHOLE_FIT = """
SELECT score.*, notes, spec -> 'noise' ? 'prior_exponent' AS has_prior_exponent,
    (SELECT sum(divergences) FROM lotfit_private.chain WHERE computation_id = id) AS divergences,
    (
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY coverage)
        FROM lotfit_private.coverage WHERE computation_id = id
    ) AS coverage,
    (SELECT ARRAY[q_error, q_noise] FROM lotfit_private.space_error WHERE computation_id = id) AS space_error
FROM lotfit_private.computation JOIN lotfit_private.score ON score.computation_id = id
WHERE id = %s AND score.stage = 'map'
"""


def store_warnings(
    connection: Connection, computation_id: int, data: Observations, new: FitNotes | None = None
) -> None:
    """The fit's chains, estimates and scores must be stored already. `new` has the notes that are not."""
    fit = connection.execute(_WHOLE_FIT, [computation_id]).fetchall()[0]
    findings = Findings(
        estimates=[
            Convergence(Label(*row[:4]).title, *row[4:])
            for row in connection.execute(_ESTIMATES, [computation_id])
        ],
        divergences=fit.divergences,
        coverage=fit.coverage,
        scores=fit._asdict(),
        chance=-math.log(len(data.universe.choices)),
        notes=FitNotes.model_validate(fit.notes | (new.stored() if new else {})),
        are_ratings=data.are_ratings,
        has_prior_exponent=fit.has_prior_exponent,
        space_error=fit.space_error and SpaceError(*fit.space_error),
    )
    records = [{"position": at, "text": text} for at, text in enumerate(warnings_for(findings))]
    copy_records(connection, "warning", records, computation_id=computation_id)
