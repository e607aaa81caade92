"""Commands that read finished fits."""

from typing import Annotated

from typer import Argument, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import (
    By,
    Exclude,
    FitName,
    Json,
    Labels,
    Plot,
    Primitives,
    TableForm,
    check_one_form,
    read_labels,
)
from lotfit.cli.output import print_json, print_markup, print_table, print_text, say
from lotfit.cli.summaries import show
from lotfit.errors import InputError

_BY_GROUP = {
    **{"responses": ",", "log_score": ".4f"},
    **dict.fromkeys(["r2_cells", "noise_ceiling", "yes_rate", "predicted_rate"], ".3f"),
}
_SHORTER = {"noise_ceiling": "ceiling", "predicted_rate": "predicted"}
_FORMATS = {
    **_BY_GROUP,
    **{"cells": ",", "log_likelihood": ",.1f", "bin_low": ".1f", "bin_high": ".1f", "deviance": ".1f"},
    **{
        "r2_binned": ".3f",
        "rmse": ".3f",
        "p_map": ".3f",
        "share": ".3f",
        "mean_rating": ".3f",
        "error": "+.3f",
    },
}


def summary(
    job: Annotated[str, Argument(metavar="JOB", help="See `lotfit jobs`.")],
    table: TableForm = None,
    label: Labels = None,
    as_json: Json = False,
) -> None:
    """Show a fit's estimates, scores and warnings."""
    check_one_form(table, as_json)
    if label and not table:
        raise InputError("--label replaces names in a --table, so give that too.")
    with open_lab() as lab:
        found = lab.get_job(job)
        if table:
            print_markup(found.table(table, labels=read_labels(label)))
        else:
            show(found, as_json)


def evaluate(
    fit: FitName,
    by: Annotated[
        str | None,
        Option(metavar="GROUP", help="examples, n_examples, sequence, trial, participant or an attribute."),
    ] = None,
    calibration: Annotated[bool, Option("--calibration", help="Show ten bins of the prediction.")] = False,
    worst: Annotated[int | None, Option(metavar="N", min=1, help="Show the worst-predicted cells.")] = None,
    dataset: Annotated[
        str | None, Option("--dataset", metavar="DATASET", help="Score on these data instead.")
    ] = None,
    exclude: Exclude = None,
    primitives: Primitives = None,
    as_json: Json = False,
) -> None:
    """Compare a fit's predictions with people's responses.

    The fit's own exclusions apply unless --dataset or --exclude is given. Under a searched grammar, example
    sets that are new to the fit queue a search, and the command waits for it.
    """
    if (by is not None) + calibration + (worst is not None) > 1:
        raise InputError("Give only one of --by, --calibration and --worst.")
    with open_lab() as lab:
        found = lab.get_fit(fit)
        evaluation = found.evaluate(dataset, exclude=exclude or None, primitives=primitives)
        notes = [] if calibration or worst is not None else found._score_notes()
        if by is not None:
            frame = evaluation.by(by)
        elif worst is not None:
            frame = evaluation.worst_cells(worst)
        else:
            frame = evaluation.calibration() if calibration else evaluation.overall()
    if as_json:
        print_json(frame)
    elif by is not None:
        # The group is picked by position, since an attribute may share its name with a score.
        shown = frame.iloc[:, 1:].filter(list(_BY_GROUP)).rename(columns=_SHORTER)
        if by == "examples" and "negatives" in frame:
            shown.insert(0, "negatives", frame["negatives"])
        shown.insert(0, f"{by} ", frame.iloc[:, 0])
        print_table(shown, {_SHORTER.get(name, name): form for name, form in _BY_GROUP.items()})
    elif calibration or worst is not None:
        print_table(frame, _FORMATS)
    else:
        for name, value in frame.to_dict("records")[0].items():
            print(f"{name:15}{format(value, _FORMATS[name]) if value == value else '-':>11}")
    for note in notes:
        (say if as_json else print_text)(note)


def difference(
    first: Annotated[str, Argument(metavar="FIT", help="The fit of one group, or with --by, of both.")],
    second: Annotated[str | None, Argument(metavar="[OTHER]", help="The fit to subtract.")] = None,
    by: By = None,
    level: Annotated[float, Option(metavar="P", help="The level of the intervals.")] = 0.95,
    table: TableForm = None,
    plot: Plot = None,
    label: Labels = None,
    primitives: Primitives = None,
    as_json: Json = False,
) -> None:
    """Show how two groups' estimates differ.

    With --by, this queues a fit of each of the attribute's two values, and waits for them.
    """
    from lotfit.fit import present_difference
    from lotfit.query import wording

    check_one_form(table, as_json)
    if label and not (table or plot):
        raise InputError("--label replaces names in a --table or a --plot, so give one too.")
    labels = read_labels(label)
    with open_lab() as lab:
        pair = lab.get_fit(first)._pair(lab.get_fit(second) if second else None, by, primitives)
        frame = present_difference(pair, level, table, plot, labels)
    if table or as_json:
        return print_markup(frame) if table else print_json(frame)
    names = " less ".join(pair.names(wording.Labels()))
    print_text(f"{names}, with {100 * level:g}% intervals clustered by participant.")
    print()
    formats = dict.fromkeys(["first", "second"], ".4f") | dict.fromkeys(["difference", "low", "high"], "+.4f")
    return print_table(frame.drop(columns="clustered_se"), formats)
