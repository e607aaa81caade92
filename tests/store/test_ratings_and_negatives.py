"""Ratings and negative examples go into the store, and come back as they were."""

from dataclasses import replace

import pandas as pd
import pytest

from lotfit import InputError
from lotfit.model.metrics import score_cells
from lotfit.model.observations import Observations
from lotfit.reading.responses import read_responses
from lotfit.reading.scale import Scale
from lotfit.report.typicality import trimmings
from lotfit.store.data.importing import store_dataset, table_digest

RATINGS = pd.DataFrame(
    [("a", "16 8", "", 4, 7), ("b", "16 8", "", 4, 4), ("b", "16 8", "12 10", 4, 2), ("a", "3", "3", 9, 1)],
    columns=["participant", "examples", "negatives", "target", "rating"],
)


def rows(lab, query):
    frame = lab.sql(query).astype(object)
    return [tuple(row) for row in frame.where(frame.notna(), None).to_numpy()]


def test_the_views_show_ratings_and_negatives(idle_lab):
    idle_lab.import_data(RATINGS, "rated", scale=(1, 7))
    assert rows(
        idle_lab, "SELECT participant, examples, negatives, response, rating FROM trials ORDER BY rating"
    ) == [
        ("a", (3,), (3,), None, 0),
        ("b", (16, 8), (12, 10), None, 1 / 6),
        ("b", (16, 8), (), None, 0.5),
        ("a", (16, 8), (), None, 1),
    ]
    assert rows(idle_lab, "SELECT examples, negatives, yes, total, mean_rating FROM cells ORDER BY 1, 2") == [
        ((3,), (3,), None, 1, 0),
        ((16, 8), (), None, 2, 0.75),
        ((16, 8), (12, 10), None, 1, 1 / 6),
    ]
    assert rows(idle_lab, "SELECT typicality FROM participants") == [(None,), (None,)]


def test_yes_and_no_have_no_rating(idle_lab):
    dataset = idle_lab.import_data(RATINGS.assign(rating=[1, 0, 0, 1]), "answered")
    assert "scale" not in dataset.provenance
    assert rows(idle_lab, "SELECT count(response), count(rating) FROM trials") == [(4, 0)]
    cells = "SELECT negatives, yes, total, mean_rating FROM cells WHERE examples = '{16,8}' ORDER BY 1"
    assert rows(idle_lab, cells) == [((), 1, 2, None), ((12, 10), 0, 1, None)]


def test_simulated_ratings_come_back_exactly_even_outside_the_scale(idle_lab):
    table, session = read_responses(RATINGS, scale=Scale(1, 7)).table, idle_lab._session
    table = replace(table, rows=table.rows.assign(yes=[-0.1, 1 / 3, 1.25, 0.0]))
    store_dataset(session.database, "simulated", table, {})
    data = session.filtered("simulated", [])
    pd.testing.assert_frame_equal(data.table.rows, table.rows, check_exact=True)
    assert table_digest(data.table) == data.dataset.digest
    assert list(trimmings(data)) == []


def test_ratings_have_no_noise_ceiling():
    frame = pd.DataFrame({"set": 16, "target": [1, 2, 3] * 4, "response": [1, 0, 0] * 4})
    ceilings = []
    for scale in (None, Scale(0, 1)):
        data = Observations.of(read_responses(frame, scale=scale).table)
        _, hits, total = data.cells
        scores = score_cells(data.universe.choices, 0.1 + 0.2 * hits, hits, total, -1.0, data.are_ratings)
        ceilings.append(scores["noise_ceiling"])
    assert ceilings == [1, None]


def test_a_repeat_has_the_same_scale(idle_lab, tmp_path):
    path = tmp_path / "ends.csv"
    RATINGS.assign(rating=[1, 0, 0, 1]).to_csv(path, index=False)
    first = idle_lab.import_data(path, "rated", scale="0..1")
    assert first.provenance["scale"] == [0, 1]
    assert idle_lab.import_data(path, "rated", scale=(0, 1)) == first
    idle_lab.import_data(path, "answered")
    for name, scale in [("rated", None), ("rated", "0..2"), ("answered", "0..1")]:
        with pytest.raises(InputError, match="holds other data"):
            idle_lab.import_data(path, name, scale=scale)
