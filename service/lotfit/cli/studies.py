"""Commands that test models: cross-validation, simulation and recovery."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.data import dataset_record, describe_dataset
from lotfit.cli.importing import SHOWN
from lotfit.cli.options import (
    CsvOut,
    DesignFile,
    Exclude,
    FitNames,
    Json,
    Name,
    OneGrammar,
    Plot,
    Seed,
    SetsEach,
    Weights,
    read_weights,
)
from lotfit.cli.output import print_json, print_text
from lotfit.cli.setting_options import (
    FITTABLE,
    FIXED,
    INTERVALS,
    PRESET,
    PRIMITIVES,
    SAMPLING,
    SEARCH,
    SEED,
    STRUCTURE,
    takes,
)
from lotfit.cli.summaries import show, show_rows

_FromFit = Annotated[str | None, Option("--fit", metavar="FIT", help="Take this fit's MAP as the truth.")]
_Like = Annotated[str | None, Option(metavar="DATASET", help="Take the trials from this dataset.")]
_Participants = Annotated[int | None, Option(metavar="N", help="How many people take part (606).")]


def compare(
    fits: FitNames,
    folds: Annotated[int, Option(metavar="N", help="Number of folds.")] = 5,
    holdout: Annotated[
        str,
        Option(metavar="UNIT", help="What a fold holds out: sets, sequences, participants or any column."),
    ] = "sets",
    seed: Annotated[int, Option(metavar="N", help="Random seed of the folds.")] = 0,
    name: Name = None,
    plot: Plot = None,
    save_folds: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write the fold of each unit.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Cross-validate fits of the same data, on the same folds."""
    from lotfit.writing.spreadsheet import save_csv

    with open_lab() as lab:
        comparison = lab.compare(fits, folds=folds, holdout=holdout, seed=seed, name=name)
        if save_folds:
            save_csv(comparison.folds(), save_folds)
        comparison.wait()
        show_rows(comparison, plot, as_json)


# Only a fit says how classes differ or what a covariate does, and a prior plays no part in simulating.
@takes(
    PRIMITIVES | SHOWN | FIXED | {name: STRUCTURE[name] for name in ("decision", "vary")} | PRESET | SEARCH
)
def simulate(
    name: Annotated[str, Argument(metavar="NAME", help="The new dataset's name.")],
    grammar: OneGrammar = None,
    weight: Weights = None,
    fit: _FromFit = None,
    like: _Like = None,
    exclude: Exclude = None,
    participants: _Participants = None,
    design: DesignFile = None,
    sets_per_participant: SetsEach = None,
    random_participants: Annotated[int, Option(metavar="N", help="How many answer at random.")] = 0,
    seed: Seed = 0,
    out: CsvOut = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Store a dataset simulated from a grammar or a fit.

    The default grammar is independent. A fit also gives the trials, unless --like, --design or --participants
    does.
    Under a searched grammar this may queue a search, and wait for it.
    """
    source = _source(grammar, weight, fit, like, exclude, participants)
    source |= {"design": design, "sets_per_participant": sets_per_participant}
    with open_lab() as lab:
        dataset = lab.simulate(
            name, random_participants=random_participants, seed=seed, out=out, **source, **settings
        )
    if as_json:
        print_json(dataset_record(dataset))
    else:
        print_text(describe_dataset(dataset))


@takes(PRIMITIVES | SHOWN | PRESET | SAMPLING | INTERVALS | SEED | FITTABLE | STRUCTURE | SEARCH)
def recover(
    grammar: OneGrammar = None,
    weight: Weights = None,
    fit: _FromFit = None,
    like: _Like = None,
    exclude: Exclude = None,
    participants: _Participants = None,
    design: DesignFile = None,
    sets_per_participant: SetsEach = None,
    replicates: Annotated[int, Option(metavar="N", help="How often to simulate and fit.")] = 50,
    name: Name = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Simulate and fit many times, and show bias and coverage.

    With --fit, the people differ as the fit's participants do. Without --fit or --weight, each replicate's
    truth is drawn from the prior.
    """
    source = _source(grammar, weight, fit, like, exclude, participants)
    source |= {"design": design, "sets_per_participant": sets_per_participant}
    with open_lab() as lab:
        show(lab.recover(replicates=replicates, name=name, **source, **settings).wait(), as_json)


def _source(
    grammar: str | None,
    weight: list[str] | None,
    fit: str | None,
    like: str | None,
    exclude: list[str] | None,
    participants: int | None,
) -> dict[str, Any]:
    truth = {"grammar": grammar, "weights": read_weights(weight), "fit": fit}
    return {**truth, "like": like, "exclude": exclude or None, "participants": participants}
