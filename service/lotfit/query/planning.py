"""A power analysis, a design or a recovery, in words and tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from lotfit.model.assembly import Model
from lotfit.query.results import StudyResults, Table
from lotfit.query.wording import Labels
from lotfit.specs.design import MOST_GAIN
from lotfit.specs.power import LEVEL, WANTED_POWER
from lotfit.specs.recovery import RecoverySpec
from lotfit.specs.settings import MAX_PARTICIPANTS
from lotfit.text import counted, joined

_SMALL_PILOT = 50
_BASELINES = {"pilot": "The pilot's stimuli", "random": "Random candidates"}


def simulated_people(spec: RecoverySpec) -> str:
    """Say who takes part in a recovery's replicates."""
    if spec.resampled:
        return (
            "Each replicate draws the fit's own participants with replacement. The truth is the fit to all."
        )
    if spec.pilot:
        return "The simulated people differ as much as the fit's participants do."
    people = (
        "people who differ only as its model allows"
        if spec.parts.vary or spec.parts.classes > 1
        else "identical people"
    )
    return (
        f"This recovery simulates {people}, so a real study has larger errors. To choose a sample size, use "
        "`lotfit power`."
    )


def power_notes(rows: pd.DataFrame, settings: Mapping[str, Any], pilot: int) -> list[str]:
    notes = [f"The pilot has {pilot:,} participants. Each range is the 90% interval that this leaves."]
    if pilot < _SMALL_PILOT:
        notes[0] += " So small a pilot tends to understate errors, so plan for the worse end."
    if rows["effect"].notna().any():
        notes.append(
            "Power is for two independent groups of each size, either side of the pilot's value or as near "
            f"as 0 and 1 allow, and a two-sided test at the {LEVEL:.0%} level, as `lotfit difference` makes."
        )
    if settings["design"]:
        notes.append(
            f"Each person sees {counted(settings['sets_per_participant'], 'set')} of {settings['design']}. "
            "People are taken to vary as they did in the pilot. The ranges do not cover that doubt, and a "
            "lesser rule's error may be out by a factor of two or three. A second pilot with these stimuli "
            "would settle it."
        )
    return notes


def power_table(study: StudyResults, labels: Labels) -> Table:
    summary = study.summary
    notes = list[str]()

    def with_range(row: Any, column: str, form: str) -> str:
        value, low, high = (format(getattr(row, column + end), form) for end in ("", "_low", "_high"))
        return f"{value} ({low}–{high})"

    def by_estimate(rows: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
        for (nonterminal, rule), own in rows.groupby(["nonterminal", "rule"], sort=False, dropna=False):
            yield labels.name(str(rule), nonterminal), list(own.itertuples())

    body = []
    for title, group in summary.groupby(summary["nonterminal"].fillna("Others"), sort=False):
        body.append([labels.name(str(title))])
        body += [[name, *(with_range(row, "se", "#.2g") for row in own)] for name, own in by_estimate(group)]
    for name, own in by_estimate(summary.dropna(subset="effect")):
        body += [[labels.text("Power to find a difference")]] * (not notes)
        body.append([f"{name}: {own[0].effect:g}", *(with_range(row, "power", ".0%") for row in own)])
        needed, low, high = (
            f"over {MAX_PARTICIPANTS:,}" if pd.isna(size) else f"{size:,}"
            for size in (own[0].needed, own[0].needed_low, own[0].needed_high)
        )
        notes.append(
            f"A power of {WANTED_POWER:.0%} for a difference of {own[0].effect:g} in {name} needs {needed} "
            f"participants in each group ({low} to {high})."
        )
    headers = [labels.text("Estimate"), *(f"N = {size:,}" for size in summary["participants"].unique())]
    caption = (
        f"Standard errors in a study of N participants, from {labels.text(study.record['settings']['fit'])}."
    )
    return Table(caption, headers, body, [*notes, *study.notes])


def design_notes(models: Sequence[Model]) -> list[str]:
    notes = [
        "The gains are for people who are all alike. Real people differ, which better stimuli cannot mend, "
        "so take your sample size from `lotfit power --design`."
    ]
    if any(model.needs_participants for model in models):
        notes.append(
            "The stimuli were chosen for each fit's central learner, with answers taken as independent. The "
            "choice does not look at how one person's answers go together."
        )
    return notes


def design_table(study: StudyResults, labels: Labels) -> Table:
    settings = study.record["settings"]
    gains = study.summary
    attributions = study.tables["attributions"]
    fits = list(map(labels.text, settings["fits"]))
    responses = gains["responses"].iloc[0]
    about = joined(map(labels.name, settings["about"])) if settings["about"] else "the estimates"
    aim = f"tell {joined(fits)} apart" if fits[1:] else f"measure {about} of {fits[0]}"
    size = counted(settings["sets"], "sequence" if "asked" in study.tables["stimuli"] else "set")
    if settings["targets"]:
        size += f" with {counted(settings['targets'], 'target')} each"
    caption = f"{size}, chosen to {aim}."
    rows = [
        [
            _BASELINES[row["baseline"]],
            _times(row["gain"]),
            f"{_times(row['gain_low'])}–{_times(row['gain_high'])}",
        ]
        for row in gains.to_dict("records")
    ]
    if attributions.empty:
        caption += f" The gain is how many times its {responses:,} responses other stimuli need."
        return Table(
            caption, list(map(labels.text, ["Compared with", "Gain", "90% range"])), rows, study.notes
        )
    caption += (
        f" Of {settings['replicates']:,} studies simulated from each fit, these shares were best predicted "
        "by that fit's MAP."
    )
    notes = [
        f"{name} would need {gain} times as many as its {responses:,} responses (90% range {spread})."
        for name, gain, spread in rows
    ]
    rows = []
    for fit, own in attributions.groupby("fit", sort=False):
        shares = own.pivot_table("correct", "responses", "stimuli").to_dict("index")
        rows.append([f"Simulated from {labels.text(str(fit))}"])
        rows += [
            [f"{size:,}", f"{row['chosen']:.0%}", f"{row['random']:.0%}"] for size, row in shares.items()
        ]
    headers = ["Responses", "Chosen stimuli", "Random candidates"]
    return Table(caption, list(map(labels.text, headers)), rows, [*notes, *study.notes])


def _times(gain: float) -> str:
    return f"{gain:.1f}" if gain < 20 else f"{gain:,.0f}" + "+" * (gain >= MOST_GAIN)
