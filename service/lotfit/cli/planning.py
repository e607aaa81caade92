"""Commands that plan the next experiment: how many people, and which stimuli."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import (
    DesignFile,
    FitName,
    FitNames,
    Json,
    Name,
    Plot,
    Primitives,
    Seed,
    SetsEach,
    read_numbers,
    repeatable,
)
from lotfit.cli.output import say
from lotfit.cli.summaries import show, show_rows


def power(
    fit: FitName,
    participants: Annotated[
        list[str] | None, Option(metavar="N,N,...", help="The sizes of study, or of each group (20,50,200).")
    ] = None,
    effect: Annotated[
        list[str] | None,
        repeatable("--effect", "RULE=DIFFERENCE", "A difference between two groups, as in math=0.1."),
    ] = None,
    design: DesignFile = None,
    sets_per_participant: SetsEach = None,
    primitives: Primitives = None,
    seed: Seed = 0,
    name: Name = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Predict a study's standard errors and power, from a pilot's fit.

    People are taken to vary as the pilot's participants did. They see its stimuli, or else those of --design.
    """
    effects = read_numbers(effect, "effect", "RULE=DIFFERENCE, such as math=0.1", "a number")
    sizes = [",".join(participants)] if participants else []
    with open_lab() as lab:
        job = lab.power(
            fit,
            *sizes,
            effect=effects,
            design=design,
            sets_per_participant=sets_per_participant,
            primitives=primitives,
            seed=seed,
            name=name,
        )
        show_rows(job.wait(), plot, as_json)


def design(
    fits: FitNames,
    sets: Annotated[int, Option(metavar="N", help="How many example sets or sequences to choose.")],
    targets: Annotated[
        int | None,
        Option(metavar="N", help="How many targets to choose for each. For sequences, all by default."),
    ] = None,
    out: Annotated[Path, Option("--out", metavar="FILE.csv", help="The table to write.")] = Path(
        "design.csv"
    ),
    about: Annotated[
        list[str] | None, repeatable("--about", "NAME", "A rule, nonterminal or parameter to measure (all).")
    ] = None,
    set_sizes: Annotated[
        str | None, Option(metavar="LOW..HIGH", help="How many examples a set has (1..4).")
    ] = None,
    include_sets: Annotated[
        list[str] | None, repeatable("--include-set", "SET", "A set or sequence that must be in.")
    ] = None,
    omit_sets: Annotated[list[str] | None, repeatable("--omit-set", "SET", "One that must be out.")] = None,
    include_targets: Annotated[
        list[str] | None, repeatable("--include-target", "N", "A target to ask after every set.")
    ] = None,
    omit_targets: Annotated[
        list[str] | None, repeatable("--omit-target", "N", "A target never to ask.")
    ] = None,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="Choose among this table's example sets or sequences.")
    ] = None,
    primitives: Primitives = None,
    participants: Annotated[
        int | None, Option(metavar="N", help="The size of the planned study (25).")
    ] = None,
    sets_per_participant: SetsEach = None,
    replicates: Annotated[
        int | None, Option(metavar="N", help="How many studies to simulate from each of several fits (100).")
    ] = None,
    seed: Seed = 0,
    name: Name = None,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Choose stimuli that measure a fit, or tell fits apart.

    It writes a table that simulate, recover and power take as --design.
    """
    with open_lab() as lab:
        job = lab.design(
            fits,
            sets=sets,
            targets=targets,
            out=out,
            about=about,
            set_sizes=set_sizes,
            include_sets=include_sets,
            omit_sets=omit_sets,
            include_targets=include_targets,
            omit_targets=omit_targets,
            candidates=candidates,
            primitives=primitives,
            participants=participants,
            sets_per_participant=sets_per_participant,
            replicates=replicates,
            seed=seed,
            name=name,
        )
        if plot:
            job.plot(plot)
        show(job, as_json)
    say(f"The stimuli are in {out}.")
