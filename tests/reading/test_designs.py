"""Tables of stimuli, as users save or type them."""

import pytest

from lotfit import InputError
from lotfit.model.stimuli import ExampleSet
from lotfit.reading.designs import read_example_sets


def read(tmp_path, text, **options):
    (path := tmp_path / "design.csv").write_text(text)
    return read_example_sets(path, 100, **options).questions


@pytest.mark.parametrize(
    "text",
    [
        'examples,target\n"[16, 8]",4\n"[16, 8]",10\n[7],3\n',
        "\ufeffSet;Probe\r\n16,8;10\r\n7;3\r\n16 8;4\r\n;\r\n",
        "My design\n\ntarget\texamples\tnegatives\n3\t7\t\n4\t16_8\t[]\n10.0\t{16, 8}\t\n",
    ],
)
def test_a_design_reads_the_same_in_any_form_and_order(tmp_path, text):
    assert read(tmp_path, text) == [(ExampleSet((7,)), (3,)), (ExampleSet((16, 8)), (4, 10))]


@pytest.mark.parametrize("written", ['"16, 8"', "16,8", "[16, 8]", "16;8"])
def test_a_list_of_candidates_needs_no_quotes(tmp_path, written):
    assert read(tmp_path, f"examples\n{written}\n7\n", needs_targets=False) == [
        (ExampleSet((7,)), ()),
        (ExampleSet((16, 8)), ()),
    ]


def test_a_column_that_is_not_read_is_named(tmp_path, caplog):
    assert read(tmp_path, "examples,allowed\n7,3\n", needs_targets=False) == [(ExampleSet((7,)), ())]
    assert "and not 'allowed'" in caplog.text


def test_a_table_past_the_limit_is_refused(tmp_path):
    rows = "".join(f"{first} {second},1\n" for first in range(1, 101) for second in range(1, 32))
    with pytest.raises(InputError, match="more than 3,000 example sets"):
        read(tmp_path, "examples,target\n" + rows)
