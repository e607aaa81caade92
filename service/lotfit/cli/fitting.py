"""Commands that queue fits and searches."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import DatasetName, Exclude, FitName, Json, Name, OneGrammar, Wait
from lotfit.cli.output import print_json, say
from lotfit.cli.setting_options import CHAINS_OF_A_SEARCH, FIT, FIXED, PRESET, PRIMITIVES, takes
from lotfit.cli.summaries import heading_of, show

if TYPE_CHECKING:
    from lotfit.job import Job


@takes(FIT)
def fit(
    dataset: DatasetName,
    grammar: OneGrammar = None,
    name: Name = None,
    exclude: Exclude = None,
    wait: Wait = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Queue a fit of a grammar to a dataset, and print its name.

    The default grammar is independent, and the default name DATASET/GRAMMAR.
    """
    chosen = grammar or "independent"
    with open_lab() as lab:
        _announce(lab.fit(dataset, chosen, name=name, exclude=exclude or (), **settings), wait, as_json)


@takes(FIT)
def refit(
    fit: FitName,
    dataset: Annotated[
        str | None, Option("--dataset", metavar="DATASET", help="Fit these data instead.")
    ] = None,
    grammar: OneGrammar = None,
    name: Name = None,
    exclude: Exclude = None,
    wait: Wait = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Queue a fit again, on other data or with some settings changed.

    Any --exclude replaces all the fit's own rules, and --exclude none gives it none.
    """
    with open_lab() as lab:
        queued = lab.get_fit(fit).refit(dataset, grammar=grammar, exclude=exclude, name=name, **settings)
        _announce(queued, wait, as_json)


def extend(
    fit: FitName,
    draws: Annotated[
        int | None, Option(metavar="N", help="Draws to add to each chain. Default: as many again.")
    ] = None,
    name: Name = None,
    wait: Wait = False,
    as_json: Json = False,
) -> None:
    """Queue a new fit that continues the chains of a fit that finished, or failed to converge."""
    with open_lab() as lab:
        _announce(lab.get_fit(fit).extend(draws, name=name), wait, as_json)


@takes(PRIMITIVES | PRESET | {name: FIXED[name] for name in ("alpha", "size_exponent")} | CHAINS_OF_A_SEARCH)
def search(
    dataset: DatasetName,
    grammar: OneGrammar = None,
    name: Name = None,
    exclude: Exclude = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Make a hypothesis space, and show its coverage.

    The default grammar is compositional. Fits search for themselves, and share a space made with the same
    settings.
    """
    chosen = grammar or "compositional"
    with open_lab() as lab:
        show(lab.search(dataset, chosen, name=name, exclude=exclude or (), **settings).wait(), as_json)


def _announce(job: "Job", wait: bool, as_json: bool) -> None:
    if wait:
        return show(job.wait(), as_json)
    heading, name = heading_of(job), shlex.quote(job.name)
    if heading["state"] == "failed":
        # A repeated request returns the earlier one. This raises its error.
        job.wait()
    if heading["state"] == "done":
        say(f"It is done already. To see it, run: lotfit summary {name}")
    else:
        say(f"Queued. To wait for it, run: lotfit wait {name}")
    return print_json(heading) if as_json else print(job.name)
