"""The options that mirror FitSettings. It holds their defaults and limits, so None here means not given."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Option

Command = TypeVar("Command", bound=Callable[..., None])


def _option(kind: type, metavar: str, help: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=help)]


def _noise(metavar: str) -> dict[str, Any]:
    return {
        "alpha": _option(str, metavar, "Chance that an example comes from the concept (0.9)."),
        "lapse": _option(str, metavar, "Chance that a response is a guess (0.1)."),
        "guess": _option(str, metavar, "Chance that a guess is yes (0.5)."),
    }


PRESET = {"preset": _option(str, "NAME", "quick, standard (the default) or paper: the sizes of the run.")}
SAMPLING = {
    "sampler": _option(str, "nuts|mh", "NUTS, or the paper's Metropolis-Hastings."),
    "chains": _option(int, "N", "Number of chains."),
    "draws": _option(int, "N", "Draws kept from each chain."),
    "warmup": _option(int, "N", "Warm-up steps of each chain."),
    "target_accept": _option(float, "P", "Acceptance rate that NUTS aims at (0.8)."),
}
SEED = {"seed": _option(int, "N", "Random seed (0).")}
NOISE, FITTABLE_NOISE = _noise("P"), _noise("P|fit")
SEARCH = {
    "search_seed": _option(int, "N", "Random seed of the hypothesis search (0)."),
    "search_steps": _option(int, "N", "Search steps for each example set."),
    "search_keep": _option(int, "N", "Hypotheses kept for each example set."),
}
REFINING = {
    "refine": Annotated[
        bool | None, Option("--refine", help="Search again under the fitted weights, until they settle.")
    ],
    "refine_rounds": _option(int, "N", "The most rounds that --refine takes (8)."),
}
FIT = PRESET | SAMPLING | SEED | FITTABLE_NOISE | SEARCH | REFINING


def takes(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Show Typer these options in place of a command's `**settings`."""

    def declare(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in options.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])
        command.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return command

    return declare
