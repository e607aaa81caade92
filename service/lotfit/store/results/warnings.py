"""Judge a fit by its stored results, and store its warnings."""

from lotfit.model.observations import Observations
from lotfit.query.warnings import Convergence, Findings, warnings_for
from lotfit.specs.fit import FitNotes
from lotfit.store import tables
from lotfit.store.copying import copy_records
from lotfit.store.database import Connection

# The only rule of a nonterminal always has the probability 1.
_ESTIMATES = f"""
SELECT {", ".join(Convergence._fields)} FROM lotfit_private.estimate
WHERE computation_id = %s AND (nonterminal IS NULL OR initial < 1) ORDER BY position
"""
_WHOLE_FIT = """
SELECT score.*, notes,
    (SELECT sum(divergences) FROM lotfit_private.chain WHERE computation_id = id) AS divergences,
    (
        SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY coverage)
        FROM lotfit_private.coverage WHERE computation_id = id
    ) AS coverage
FROM lotfit_private.computation JOIN lotfit_private.score ON score.computation_id = id
WHERE id = %s AND score.stage = 'map'
"""


def store_warnings(connection: Connection, computation_id: int, data: Observations) -> None:
    """The fit's chains, estimates and scores must be stored already."""
    fit = connection.execute(_WHOLE_FIT, [computation_id]).fetchall()[0]
    findings = Findings(
        estimates=[Convergence(*row) for row in connection.execute(_ESTIMATES, [computation_id])],
        divergences=fit.divergences,
        coverage=fit.coverage,
        scores=fit._asdict(),
        share_of_yes=data.yes.sum() / data.total.sum(),
        notes=FitNotes.model_validate(fit.notes),
    )
    records = [{"position": at, "text": text} for at, text in enumerate(warnings_for(findings))]
    copy_records(connection, tables.warning, records, computation_id=computation_id)
