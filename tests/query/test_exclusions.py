import math
import shlex
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from lotfit.errors import InputError
from lotfit.query.exclusions import apply_rules, parse_rules, typicality
from lotfit.reading.responses import read_responses
from lotfit.reading.scale import Scale

LEAST_TYPICAL = (
    "6 10 26 65 81 104 105 112 114 120 123 136 137 149 217 236 270 289 308 314 321 359 367 409 414 425 452 "
    "462 561 572 605"
)
MALFORMED = """
    typical:3 typicality typicality:0.05 typicality:-350 typicality:101% typicality:below=350
    rt:200 rt:below=nan rt:below=-1 rt:below=1,below=2 rt:below=900,above=200 yes-rate:above=95
    trials:below=5% participants: participants:a,,b keep:age keep:=3 drop:age= keep:a="b
"""
TRIALS = pd.DataFrame(
    [
        ("p1", 1, 1, 100, "A", 17),
        ("p1", 2, 1, 200, "A", 17),
        ("p2", 1, 1, 300, "B, late", 30),
        ("p2", 2, 0, None, "B, late", 30),
        ("p10", 1, 0, 9000, None, None),
    ],
    columns=["id", "target", "response", "rt", "group", "age"],
).assign(set=16)
COUNTS = pd.DataFrame({"set": 16, "target": 1, "yes": [1, 2], "no": [4, 5], "group": ["A", "B"]})


def select(frame, *rules):
    return apply_rules(read_responses(frame).table, parse_rules(rules))


def random_trials(seed, size=150):
    """So few cells and trials that many participants tie."""
    ranges = {"id": (0, 40), "set": (1, 3), "target": (1, 4), "response": (0, 2), "rt": (50, 1000)}
    random = np.random.default_rng(seed)
    return pd.DataFrame({name: random.integers(*bounds, size) for name, bounds in ranges.items()})


def exact_agreement(trials):
    """exp(typicality), by plain loops over exact fractions."""
    products = {}
    for trial in trials:
        cell = [other.response for other in trials if (other.set, other.target) == (trial.set, trial.target)]
        products[trial.id] = products.get(trial.id, 1) * Fraction(cell.count(trial.response), len(cell))
    return products


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        (" Typicality: 031 ", "typicality:31"),
        ("typicality:5.0%", "typicality:5%"),
        ("typicality:below=-350.0", "typicality:below=-350"),
        ("rt:above=10000, below=200", "rt:below=200,above=10000"),
        ("yes_rate:above=.95", "yes-rate:above=95%"),
        ("trials:below=100", "trials:below=100"),
        ("participants:p10,007,p2,p2", "participants:007,p2,p10"),
        ("keep:Group=B,A", "keep:Group=A,B"),
        ("drop:age=..17,NA", "drop:age=..17,NA"),
    ],
)
def test_canonical_spellings_are_stable_and_need_no_shell_quotes(typed, canonical):
    assert parse_rules([typed]) == parse_rules([canonical])
    assert parse_rules([typed])[0].text == canonical == shlex.quote(canonical)


def test_rules_name_the_attribute_that_they_need():
    rules = parse_rules(["typicality:1", "keep:First language=en", "drop:age=NA"])
    assert [rule.attribute for rule in rules] == [None, "First language", "age"]


@pytest.mark.parametrize("text", MALFORMED.split())
def test_a_malformed_rule_is_shown_the_right_form(text):
    with pytest.raises(InputError, match=r"like [a-z-]+:"):
        parse_rules([text])


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ("typicality:0", [0, 1, 2, 3, 4]),
        ("typicality:1", [2, 3, 4]),
        ("typicality:34%", [4]),
        ("rt:below=200", [1, 2, 3, 4]),
        ("rt:below=101,above=300", [1, 2, 3]),
        ("yes-rate:below=50%,above=50%", [2, 3]),
        ("yes-rate:above=0.9", [2, 3, 4]),
        ("trials:below=2", [0, 1, 2, 3]),
        ("participants:p1,p10", [2, 3]),
        ("keep:group=A", [0, 1]),
        ("drop:group=A", [2, 3, 4]),
        ('keep:group="B, late",NA', [2, 3, 4]),
        ("keep:age=30.0", [2, 3]),
        ("keep:age=17..30", [0, 1, 2, 3]),
        ("keep:age=18..", [2, 3]),
        ("drop:age=..17,NA", [2, 3]),
        ("drop:age=90..", [0, 1, 2, 3, 4]),
    ],
)
def test_what_each_rule_keeps(rule, kept):
    assert np.flatnonzero(select(TRIALS, rule).kept).tolist() == kept


def test_a_threshold_on_typicality():
    selection = select(TRIALS.iloc[[0, 2, 4]], "typicality:below=-1")
    assert selection.removals[["participant", "value"]].values.tolist() == [
        ["p10", pytest.approx(-math.log(3))]
    ]


def test_the_account_of_rules_in_order():
    selection = select(TRIALS, "rt:below=150", "trials:below=2", "participants:p1")
    assert selection.steps.values.tolist() == [
        ["rt:below=150", 0, 1, 3, 4],
        ["trials:below=2", 2, 2, 1, 2],
        ["participants:p1", 0, 0, 1, 2],
    ]
    assert selection.removals.fillna({"value": -1}).values.tolist() == [
        ["rt:below=150", "p1", 1, False, -1],
        ["trials:below=2", "p1", 1, True, 1],
        ["trials:below=2", "p10", 1, True, 1],
    ]


def test_no_rules_keep_everything():
    selection = select(TRIALS)
    assert selection.kept.all()
    assert (selection.steps.shape, selection.removals.shape) == ((0, 5), (0, 5))


@pytest.mark.parametrize(
    "rule", ["typicality:1", "typicality:5%", "typicality:below=-1", "yes-rate:below=5%"]
)
def test_ratings_have_no_typicality_or_yes_rate(rule):
    with pytest.raises(InputError, match="answers of yes and no, and these data are ratings"):
        apply_rules(read_responses(TRIALS, scale=Scale(0, 4)).table, parse_rules([rule]))


def test_the_other_rules_work_on_ratings():
    table = read_responses(TRIALS, scale=Scale(0, 4)).table
    for rules, kept in [
        (["trials:below=2", "rt:below=200"], [1, 2, 3]),
        (["participants:p2", "keep:group=A"], [0, 1]),
    ]:
        assert np.flatnonzero(apply_rules(table, parse_rules(rules)).kept).tolist() == kept


def test_a_subgroup_of_counts_is_counted_in_responses():
    selection = select(COUNTS, "keep:group=B")
    assert selection.steps.values.tolist() == [["keep:group=B", 0, 5, 0, 7]]
    assert selection.removals.iloc[0].tolist()[:4] == ["keep:group=B", None, 5, False]


@pytest.mark.parametrize(
    ("frame", "rules", "message"),
    [
        (COUNTS, ["typicality:1"], "are counts"),
        (COUNTS, ["yes-rate:above=90%"], "are counts"),
        (TRIALS.drop(columns="id"), ["participants:p1"], "no participants"),
        (TRIALS.drop(columns="rt"), ["rt:below=200"], "needs response times"),
        (TRIALS, ["participants:p1,p3"], "no participant 'p3'"),
        (TRIALS, ["keep:Group=A"], "no attribute 'Group'. The dataset has 'group', 'age'"),
        (TRIALS, ["drop:group=a"], "Its values are 'A', 'B, late'"),
        (TRIALS, ["drop:age=18"], "Its values are '17', '30'"),
        (TRIALS, ["drop:group=1..2"], "a range needs numbers"),
        (TRIALS, ["drop:age=30..18"], "not a range"),
        (TRIALS, ["drop:age=0...5"], "not a range"),
        (TRIALS, ["typicality:4"], "leaves no responses"),
        (TRIALS, ["keep:group=A", "keep:age=30"], "'keep:age=30' leaves no responses after"),
    ],
)
def test_rules_that_cannot_apply(frame, rules, message):
    with pytest.raises(InputError, match=message):
        select(frame, *rules)


@pytest.mark.parametrize("seed", range(8))
def test_a_chain_of_rules_against_plain_loops(seed):
    frame = random_trials(seed)
    trials = [trial for trial in frame.itertuples() if trial.rt >= 200]
    agreement = exact_agreement(trials)
    ranked = sorted(agreement, key=lambda person: (agreement[person], person))
    trials = [trial for trial in trials if trial.id not in ranked[: math.ceil(len(ranked) / 2)]]
    answers = {person: [trial.response for trial in trials if trial.id == person] for person in ranked}
    trials = [trial for trial in trials if sum(answers[trial.id]) <= 0.75 * len(answers[trial.id])]

    table = read_responses(frame).table
    rows = table.rows.copy()
    kept = apply_rules(table, parse_rules(["rt:below=200", "typicality:50%", "yes-rate:above=75%"])).kept
    assert np.flatnonzero(kept).tolist() == [trial.Index for trial in trials]
    agreement = exact_agreement(trials)
    expected = [math.log(agreement.get(int(person), math.nan)) for person in table.participants]
    np.testing.assert_allclose(typicality(table, kept), expected, atol=1e-12)
    assert table.rows.equals(rows)


def test_row_order_changes_no_bit_of_typicality():
    frame = random_trials(0, size=5000)
    tables = [read_responses(each).table for each in (frame, frame.sample(frac=1, random_state=1))]
    assert typicality(tables[0]).tolist() == typicality(tables[1]).tolist()


@pytest.mark.parametrize("ids", [("p2", "p10"), ("p10", "p2")])
@pytest.mark.parametrize(("first", "second"), [(2, 3), (2, 5), (3, 6), (3, 7)])
def test_equal_products_tie_and_the_first_id_goes(ids, first, second):
    """One dissents in two cells, and the other in a single cell as large as their product."""
    dissents = [(ids[0], first), (ids[0], second), (ids[1], first * second)]
    rows = [
        (f"other {target} {seat}" if seat else person, 16, target, seat == 0)
        for target, (person, size) in enumerate(dissents, 1)
        for seat in range(size)
    ]
    frame = pd.DataFrame(rows, columns=["id", "set", "target", "response"])
    assert select(frame, "typicality:1").removals["participant"].tolist() == ["p2"]


def test_a_percentage_is_exact():
    frame = pd.DataFrame({"id": range(100), "set": 16, "target": 1, "response": 1})
    assert select(frame, "typicality:7%").removals["participant"].tolist() == list("0123456")


@pytest.mark.parametrize("rule", ["typicality:31", "typicality:5%"])
def test_the_papers_trimming(rule, real_data):
    table = read_responses(real_data / "bigelow2016_trials.csv.gz").table
    selection = apply_rules(table, parse_rules([rule]))
    assert selection.removals["participant"].tolist() == LEAST_TYPICAL.split()
    lowest = selection.removals.sort_values("value").iloc[0]
    assert (lowest["participant"], lowest["value"]) == ("217", pytest.approx(-431.980, abs=5e-4))
    left = table.rows[selection.kept]
    assert (len(left), left["yes"].sum()) == (258_750, 79_583)
    assert left.groupby(["stimulus", "target"]).ngroups == 25_499
    assert selection.steps.values.tolist() == [[rule, 31, 13_950, 575, 258_750]]


OWN_COLUMNS = pd.DataFrame(
    {"id": ["7", "007", "7", "8"], "set": ["5", "5 6", "5 6 7", "5"], "target": [1, 2, 3, 4], "response": 1}
).assign(trial=[1, 2, 3, None], negatives=["9", "", "", ""])


@pytest.mark.parametrize(
    ("rule", "targets"),
    [
        ("keep:participant=7", [1, 3]),
        ("drop:participant=007,8", [1, 3]),
        ("keep:trial=2..", [2, 3]),
        ("drop:trial=..1,NA", [2, 3]),
        ("drop:target=2..3", [1, 4]),
        ("keep:n_examples=1", [1, 4]),
    ],
)
def test_keep_and_drop_take_a_rows_own_columns(rule, targets):
    assert OWN_COLUMNS["target"][select(OWN_COLUMNS, rule).kept].tolist() == targets


def test_an_attribute_of_the_same_name_wins():
    assert select(OWN_COLUMNS.assign(n_examples=[0, 1, 0, 0]), "keep:n_examples=1").kept.nonzero()[0] == [1]


@pytest.mark.parametrize(
    ("frame", "rule", "message"),
    [
        (COUNTS, "keep:participant=a", "counts or name no participants"),
        (TRIALS, "drop:trial=..3", "needs trial numbers"),
        (TRIALS, "drop:participant=p3", "no row has the value 'p3'"),
        (TRIALS, "keep:targets=1", "may also name participant, trial, target, n_examples"),
    ],
)
def test_own_columns_that_the_data_lack(frame, rule, message):
    with pytest.raises(InputError, match=message):
        select(frame, rule)
