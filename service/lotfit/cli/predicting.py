"""`lotfit predict`, which shows what the learner infers from an example set or a sequence."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.importing import LABELLED, pop_import_options
from lotfit.cli.options import (
    Block,
    By,
    CsvOut,
    Json,
    OneGrammar,
    Plot,
    Weights,
    read_block,
    read_weights,
    repeatable,
)
from lotfit.cli.output import print_heading, print_json, print_table, print_text
from lotfit.cli.plain import visible
from lotfit.cli.setting_options import FIXED, PRESET, PRIMITIVES, SEARCH, takes
from lotfit.errors import InputError
from lotfit.model.parameters import DEFAULTS
from lotfit.model.values import spaced_values
from lotfit.text import joined

if TYPE_CHECKING:
    from lotfit.prediction import Prediction

_ROW = 10
_CHOICES_SHOWN = 3
_CHANCES = dict.fromkeys(["q", "p_yes", "probability", "p_q05", "p_q95", "p_correct"], ".3f")


@takes(PRIMITIVES | LABELLED | FIXED | PRESET | SEARCH)
def predict(
    examples: Annotated[
        list[str],
        Argument(
            metavar="EXAMPLE",
            help="Numbers, such as 16 8 2 64, names, or a file of sequences or of example sets.",
        ),
    ],
    negatives: Annotated[
        list[str] | None, repeatable("--negatives", "SET", "Numbers shown to lie outside, as in 10,12.")
    ] = None,
    fit: Annotated[str | None, Option("--fit", metavar="FIT", help="Use this fit's MAP.")] = None,
    grammar: OneGrammar = None,
    weight: Weights = None,
    top: Annotated[int, Option(metavar="N", help="How many hypotheses to show.")] = 10,
    out: CsvOut = None,
    plot: Plot = None,
    by: By = None,
    block: Block = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Show what the learner infers from some examples.

    Without --fit it has the initial weights of a grammar, by default independent. Under a searched
    grammar, new examples queue a search, and the command waits for it.
    """
    if (by or block) and not plot:
        raise InputError("--by and --block shape the figure, so give --plot too.")
    text = _as_one(examples)
    parameters = {name: settings.pop(name) for name in FIXED | PRIMITIVES}
    parameters |= {"negatives": _as_one(negatives or []), "out": out}
    parameters |= pop_import_options(settings)
    columns = {name: parameters.pop(name) for name in ("features", "inputs", "things", "choices")}
    others = {"grammar": grammar or None, "weight": weight or None, **columns, **settings}
    if fit is not None and (given := [name for name, value in others.items() if value is not None]):
        flag = "--" + given[0].replace("_", "-")
        raise InputError(f"A fit has its own grammar, weights and search, so give --fit or {flag}, not both.")
    with open_lab() as lab:
        if fit is not None:
            prediction = lab.get_fit(fit).predict(text, top=top, **parameters)
        else:
            chosen, weights = grammar or "independent", read_weights(weight)
            parameters |= {"weights": weights, **columns}
            prediction = lab.predict(text, chosen, top=top, **parameters, **settings)
    if plot:
        prediction.plot(plot, by=by, block=read_block(block))
    if as_json:
        print_json({"fit": fit, **vars(prediction)})
    elif out:
        print(visible(str(out)))
    else:
        _print(prediction, fit, "the given weights" if weight else "initial weights")


def _as_one(words: list[str]) -> str:
    """Names are joined with commas, since one may hold a space."""
    are_names = all(word[-1:].isalpha() for word in words)
    return (", " if are_names else " ").join(words)


def _print(prediction: "Prediction", fit: str | None, weights: str) -> None:
    if prediction.examples:
        print_heading(f"Examples: {', '.join(map(str, prediction.examples))}")
    if prediction.negatives:
        print_heading(f"Negative examples: {', '.join(map(str, prediction.negatives))}")
    named = {
        name: getattr(prediction, name) for name in ("size_exponent", "prior_exponent", "slope", "decay")
    }
    parts = [f"the MAP of {fit}" if fit else weights, f"alpha {prediction.alpha:.4g}"]
    parts += [f"{name} {value:.4g}" for name, value in named.items() if value != DEFAULTS[name]]
    print_text(f"Grammar {prediction.grammar}, with {joined(parts)}.")
    if prediction.people_differ:
        print_text("People differ in this fit. q is their mean, and all else is for the central learner.")
    if prediction.examples:
        _print_numbers(prediction)
    elif "examples" in prediction.hypotheses:
        print()
        _print_hypotheses(prediction, "size")
        print_table(prediction.generalisation, _CHANCES)
    else:
        _print_sequence(prediction)


def _print_sequence(prediction: "Prediction") -> None:
    print()
    print_heading("The most probable hypotheses, after all the labels")
    _print_hypotheses(prediction, "errors")
    shown = prediction.generalisation
    if "choice" in shown:
        print_heading(
            f"The {_CHOICES_SHOWN} likeliest choices for each input, given the labels of earlier trials"
        )
        cell = shown.groupby(list(shown.filter(["sequence", "trial", "position"])), sort=False).ngroup()
        ranked = shown.assign(cell=cell).sort_values(["cell", "probability"], ascending=[True, False])
        shown = ranked.groupby("cell").head(_CHOICES_SHOWN).drop(columns="cell")
    else:
        print_heading("Each object, given the labels of earlier trials")
        shown = shown.assign(label=shown["label"].map({True: "yes", False: "no"}, na_action="ignore"))
    described = {name: shown[name].map(spaced_values) for name in ("features", "input") if name in shown}
    print_table(shown.assign(**described), _CHANCES)


def _print_hypotheses(prediction: "Prediction", count: str) -> None:
    best = prediction.hypotheses.filter(
        ["sequence", "examples", "negatives", "posterior", "prior", "likelihood", count, "expression"]
    )
    print_table(best, {"posterior": ".6f", "prior": ".2e", "likelihood": ".2e"})
    print()


def _print_numbers(prediction: "Prediction") -> None:
    if prediction.coverage is not None:
        rest = "" if prediction.coverage == 1 else " q leaves out the rest."
        print_text(f"Coverage: the hypotheses at hand hold {prediction.coverage:.3f} of the posterior.{rest}")
    print()
    _print_hypotheses(prediction, "size")
    if isinstance(prediction.examples[0], str):
        return print_table(prediction.generalisation, _CHANCES)
    print_heading("q, the probability that each number belongs to the concept")
    q = prediction.generalisation["q"].tolist()
    for start in range(0, len(q), _ROW):
        row = q[start : start + _ROW]
        print(f"{f'{start + 1}..{start + len(row)}':>9}", *(f"{value:6.3f}" for value in row))
    return print_text(_from_q_to_yes(prediction))


def _from_q_to_yes(prediction: "Prediction") -> str:
    if prediction.people_differ:
        return "The mean P(yes) of people who differ need not follow from their mean q. --json gives it."
    lapse, guess, k = prediction.lapse, prediction.guess, f"{prediction.slope:.4g}"
    q = "q" if prediction.slope == 1 else f"q^{k} / (q^{k} + (1 - q)^{k})"
    return (
        f"With lapse {lapse:.4g} and guess {guess:.4g}, P(yes) = {1 - lapse:.4g} {q} + {lapse * guess:.4g}."
    )
