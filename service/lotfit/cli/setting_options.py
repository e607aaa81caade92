"""The command-line options for the fields of FitSettings.

Every option defaults to None, meaning "not given". FitSettings holds the real defaults and limits.
"""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from typer import Option

from lotfit.cli.options import Primitives, repeatable
from lotfit.model.parameters import FITTED, PARAMETERS, Beta, Parameter

Command = TypeVar("Command", bound=Callable[..., None])


def _option(kind: type, metavar: str, help: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=help)]


def _parameters(can_fit: bool) -> dict[str, Any]:
    def option(parameter: Parameter) -> Any:
        metavar = "P" if isinstance(parameter.prior, Beta) else "X"
        words = "".join(f"|{word}" for word in parameter.words if can_fit or word != FITTED)
        return _option(str, metavar + words, f"{parameter.meaning} ({parameter.default:g}).")

    return {parameter.name: option(parameter) for parameter in PARAMETERS}


PRESET = {"preset": _option(str, "NAME", "quick, standard (the default), or paper for its method.")}
PRIMITIVES = {"primitives": Primitives}
SAMPLING = {
    "sampler": _option(str, "nuts|mh", "NUTS, or the paper's Metropolis-Hastings."),
    "chains": _option(int, "N", "Number of chains."),
    "draws": _option(int, "N", "Draws kept from each chain. Default: as many as it takes to converge."),
    "warmup": _option(int, "N", "Warm-up steps of each chain."),
    "target_accept": _option(float, "P", "Acceptance rate that NUTS aims at (0.9)."),
}
CONVERGING = {
    "max_draws": _option(int, "N", "Go on until the chains converge, and fail if that takes more draws."),
}
INTERVALS = {
    "intervals": _option(
        str, "UNIT", "What intervals generalise over: participants (the default), stimuli or independent."
    ),
}
SEED = {"seed": _option(int, "N", "Random seed (0).")}
FIXED, FITTABLE = _parameters(can_fit=False), _parameters(can_fit=True)
CHAINS_OF_A_SEARCH = {
    "search_seed": _option(int, "N", "Random seed of the hypothesis search (0)."),
    "search_steps": _option(int, "N", "Search steps for each example set."),
    "search_keep": _option(int, "N", "Hypotheses kept for each example set."),
}
SEARCH = CHAINS_OF_A_SEARCH | {
    "refine": Annotated[
        bool | None,
        Option(
            "--refine/--no-refine",
            show_default=False,
            help="Sum the whole of a recursive grammar (the default), or keep to the paper's search.",
        ),
    ],
}
REFINING = {"refine_rounds": _option(int, "N", "The most rounds that refining takes (8).")}
STRUCTURE = {
    "decision": _option(str, "average|sample", "Average over hypotheses (the default), or sample one a set."),
    "prior": _option(float, "SHAPE", "Shape of the Dirichlet prior on rules (the grammar's, usually 2)."),
    "classes": _option(int, "K", "Classes of people, each with its own estimates (1)."),
    "vary": Annotated[
        list[str] | None,
        repeatable(
            "--vary", "NAME", "A fitted nonterminal, alpha, lapse, guess or slope, to vary by person."
        ),
    ],
    "covariate": Annotated[
        list[str] | None, repeatable("--covariate", "ATTRIBUTE", "An attribute that moves whatever varies.")
    ],
}
FIT = (
    PRIMITIVES | PRESET | SAMPLING | CONVERGING | INTERVALS | SEED | FITTABLE | STRUCTURE | SEARCH | REFINING
)


def takes(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Return a decorator that makes Typer see these options in place of a command's `**settings`.

    An option is its annotation, or else that and its default.
    """

    def declare(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        pairs = {
            name: option if isinstance(option, tuple) else (option, None) for name, option in options.items()
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
            for name, (annotation, default) in pairs.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        return command

    return declare
