"""Join all mentions of inputs into sequences of scenes, and refuse accounts that disagree."""

from collections.abc import Sequence
from itertools import starmap

import numpy as np
import pandas as pd

from lotfit.errors import InputError
from lotfit.model.choices import UNLABELLED
from lotfit.model.limits import MAX_SEQUENCE, MAX_SHOWN
from lotfit.model.sequences import Feature, Sequences
from lotfit.reading.choices import nearly_alike, stray_text
from lotfit.reading.limits import MAX_COUNT, check_limit
from lotfit.reading.mentions import Mentions, read_labels
from lotfit.reading.options import Options
from lotfit.reading.roles import feature_roles
from lotfit.reading.typed import as_whole, is_whole
from lotfit.reading.values import is_missing
from lotfit.text import as_number, counted, natural_key, quoted

_SCENE = ["sequence", "trial"]
_ONLY_SEQUENCE = "1"


class Scenes:
    """`notes` are for the user."""

    def __init__(self, mentions: Sequence[Mentions], options: Options) -> None:
        self._options = options
        self._noun = options.universe.noun
        self._mentions = mentions
        self.notes: list[str] = []
        given = pd.concat([mention.rows for mention in mentions], ignore_index=True)
        given["label"] = read_labels([mention.sheet for mention in mentions], options.answers)
        self._given = given
        self._features, codes = zip(
            *starmap(self._feature, feature_roles(options.features).items()), strict=True
        )
        self._codes = np.column_stack(codes)
        kind = pd.DataFrame(self._codes).groupby(list(range(len(codes)))).ngroup()
        if "sequence" not in given and (nobody := np.array(given.get("participant") == "")).any():
            raise InputError(
                f"{self._place(int(nobody.argmax()))} has no participant, and so is in no sequence."
            )
        own = given.get("sequence", given.get("participant", pd.Series(_ONLY_SEQUENCE, given.index)))
        self._names, sequence = _in_order(own)
        if "sequence" in given:
            self.notes += nearly_alike("The column of sequences", self._names)
        self._rows = given[["trial", "label"]].assign(sequence=sequence, kind=kind)
        self._rows["person"] = pd.factorize(given["participant"])[0] if "participant" in given else 0

    def join(self, are_counts: bool = False) -> tuple[Sequences, np.ndarray]:
        """Return the sequences, and each mention's input. With `are_counts`, each is another input."""
        rows = self._rows
        has_people = "participant" in self._given
        if "position" in self._given:
            rows["position"] = _positions(self._given["position"])
        else:
            if has_people or are_counts:
                self._refuse_twins()
            rows["position"] = rows.groupby(_SCENE)["kind"].rank(method="dense").astype(int)
        objects = rows.groupby([*_SCENE, "position"]).ngroup().to_numpy()
        first = np.unique(objects, return_index=True)[1]
        check_limit("The dataset", len(first), MAX_SHOWN, f"{self._noun}s in its sequences")
        accounts = rows[["kind", "label"]].to_numpy()
        for row in np.flatnonzero((accounts != accounts[first[objects]]).any(axis=1))[:1]:
            raise self._disagreement(first[objects[row]], row)
        table = rows[[*_SCENE, "position", "kind", "label"]].to_numpy()[first]
        sequences = Sequences.of(self._features, self._names, table, self._codes[first])
        self._check_sizes(sequences, first)
        if has_people:
            self._check_completeness(sequences.scene[objects], objects)
        return sequences, objects

    def _feature(self, role: str, name: str) -> tuple[Feature, np.ndarray]:
        column = self._given[role]
        codes, texts = pd.factorize(column)
        numbers = np.array(list(map(as_number, texts))) + 0.0
        gaps = [text for text in texts if is_missing(text)]
        if gaps and len(gaps) == np.isnan(numbers).sum() < len(texts):
            raise InputError(
                f"{self._place((column == gaps[0]).argmax())}: the feature {quoted(name)} is "
                f"{quoted(gaps[0])}, but its other values are numbers. Every {self._noun} needs a value."
            )
        is_typed = self._options.universe.takes_choices
        if not is_typed:
            feature, code = Feature.of_texts(name, list(texts))
        elif all(map(is_whole, texts)):
            rising, code = np.unique(np.array(list(map(as_whole, texts)), object), return_inverse=True)
            feature = Feature(name, tuple(map(str, rising)), True)
        else:
            distinct, code = _in_order(pd.Series(texts))
            feature = Feature(name, tuple(distinct), False)
        values = feature.values
        check_limit(f"The feature {quoted(name)}", len(values), self._options.universe.most_values, "values")
        self.notes += nearly_alike(quoted(name), values)
        if is_typed:
            self.notes += stray_text(f"The values of {quoted(name)}", values)
        return feature, code[codes]

    def _refuse_twins(self) -> None:
        twins = self._rows.groupby([*_SCENE, "person", "kind"]).ngroup()
        for row in np.flatnonzero(twins.duplicated())[:1]:
            raise InputError(
                f"{self._place((twins == twins[row]).argmax())} and {self._place(row)} show like "
                f"{self._noun}s in {self._trial(row)}. To tell them apart, add a column `position`."
            )

    def _check_sizes(self, sequences: Sequences, first: np.ndarray) -> None:
        most = self._options.universe.most_targets
        for at in np.flatnonzero(sequences.target > most)[:1]:
            raise InputError(
                f"There are more than {most} {self._noun}s, the limit, in {self._trial(first[at])}. "
                f"If people saw different {self._noun}s, say which saw the same in a column `sequence`."
            )
        for at in np.flatnonzero(np.bincount(sequences.shown.sequence) > MAX_SEQUENCE)[:1]:
            raise InputError(
                f"The sequence {self._names[at]!r} has more than {MAX_SEQUENCE:,} {self._noun}s."
            )

    def _check_completeness(self, scene: np.ndarray, objects: np.ndarray) -> None:
        """One person's rows may lack some objects of a scene, but somebody's must have them all."""
        seen = pd.Series(objects).groupby([scene, self._rows["person"]]).transform("nunique")
        size = pd.Series(objects).groupby(scene).transform("nunique")
        for row in np.flatnonzero(seen.groupby(scene).transform("max") < size)[:1]:
            own = objects[(scene == scene[row]) & (self._rows["person"] == self._rows["person"][row])]
            raise self._disagreement(row, int(np.argmax((scene == scene[row]) & ~np.isin(objects, own))))
        # A bundle lists every object once more, for nobody, and has no row for a response that was not given.
        if (lacking := seen < size).any() and not self._options.verbatim:
            people = self._rows["person"][lacking].nunique()
            self.notes.append(
                f"Warning: The rows of {counted(people, 'participant')} lack some {self._noun}s of a "
                f"trial, as near {self._place(lacking.argmax())}. They are taken to have seen those too."
            )

    def _disagreement(self, one: int, other: int) -> InputError:
        def account(row: int) -> str:
            values = ", ".join(self._given.filter(regex="^feature ").iloc[row])
            label = self._rows["label"][row]
            names = self._options.answers.choices.names
            labelled = "no label" if label == UNLABELLED else f"the label {names[label]}"
            return f"{self._place(row)} has {quoted(values)} with {labelled}"

        return InputError(
            f"There are two accounts of {self._trial(one)}: {account(one)}, but {account(other)}. "
            "Everyone in a sequence must be shown the same. Mend a row, or give them different sequences."
        )

    def _trial(self, row: int) -> str:
        sequence, trial = self._rows.loc[row, _SCENE]
        return f"trial {trial} of the sequence {quoted(self._names[sequence])}"

    def _place(self, row: int) -> str:
        edges = np.cumsum([0, *(len(mention.rows) for mention in self._mentions)])
        at = int(np.searchsorted(edges, row, side="right")) - 1
        return self._mentions[at].sheet.cite(int(row - edges[at]))


def _in_order(texts: pd.Series) -> tuple[list[str], np.ndarray]:
    """Return the distinct texts in natural order, and each row's position among them."""
    distinct = sorted(texts.unique(), key=natural_key)
    return distinct, pd.Index(distinct, dtype=object).get_indexer(pd.Index(texts, dtype=object))


def _positions(texts: pd.Series) -> np.ndarray:
    """Keep whole numbers. Number anything else, such as left and right, in its natural order."""
    distinct, codes = _in_order(texts)
    numbers = np.array(list(map(as_number, distinct)))
    are_whole = ((numbers % 1 == 0) & (abs(numbers) <= MAX_COUNT)).all()
    return numbers.astype(int)[codes] if are_whole else codes + 1
