import pytest

from lotfit.errors import InputError
from lotfit.model.example_sets import parse_examples


@pytest.mark.parametrize(
    "text", ["16_ 8", "16_8", "16,8", "16 8", "[16, 8]", "{16, 8}", "(16,8)", " 16; 8 ", "[16.0, 8.0]"]
)
def test_spellings(text):
    assert parse_examples(text, 100) == (16, 8)


@pytest.mark.parametrize("text", ["61", "61.0", "[61]", "(61,)"])
def test_a_single_example(text):
    assert parse_examples(text, 100) == (61,)


def test_order_and_repeats_are_kept():
    assert parse_examples("8 16 8", 100) == (8, 16, 8)


def test_the_domain_bounds_the_examples():
    assert parse_examples("101", 200) == (101,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("16.8", "decimal number"),
        ("16-Aug", "date"),
        ("8/16/2024", "date"),
        ("16.08.2024", "date"),
        ("16-20", "date"),
        ("101", "outside the domain 1 to 100"),
        ("0, 5", "outside the domain"),
        ("[]", "empty"),
        ("16,,8", "not an example set"),
        ("[16, 8", "not an example set"),
        ("-4", "not an example set"),
        ("1 008", "not an example set"),
        ("1 " * 51, "limit is 50"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_examples(text, 100)
