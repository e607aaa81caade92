"""Read a set of examples as people write it."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from lotfit.errors import InputError
from lotfit.model.limits import DEFAULT_DOMAIN, MAX_EXAMPLES
from lotfit.model.stimuli import ExampleSet
from lotfit.text import quoted

# The largest number, or else the names of the things.
Domain = int | tuple[str, ...]

BRACKETS = ("[]", "{}", "()")
SEPARATOR = re.compile(r"\s*[,;_|]\s*|\s+")
NAME_SEPARATOR = re.compile(r"[,;|]")
# No leading zeros: "1 000" and "16,08" are a number and a date rather than sets.
# A list of texts, such as ["16", "8"], has quotes.
MEMBER = re.compile(r"""(['"]?)(0|[1-9][0-9]{0,17})(\.0)?\1""")
DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
DATE = re.compile(r"[0-9]+[-/.:][0-9]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
MEND = "Write sets in brackets, like [16, 8], which spreadsheets leave alone"


def domain_size(domain: Domain) -> int:
    return domain if isinstance(domain, int) else len(domain)


def named(numbers: Iterable[int], domain: Domain) -> tuple[Any, ...]:
    return tuple(number if isinstance(domain, int) else domain[number - 1] for number in numbers)


def named_set(stimulus: ExampleSet, domain: Domain) -> ExampleSet:
    """Return the set as it is to be shown."""
    return ExampleSet(named(stimulus.examples, domain), named(stimulus.negatives, domain))


def parse_examples(given: str | int | Iterable[int], domain: Domain = DEFAULT_DOMAIN) -> tuple[int, ...]:
    """Read `16_ 8`, `16,8`, `16 8`, `[16, 8]`, `{16, 8}` or a list of numbers. Order and repeats are kept."""
    text = _as_text(given)
    try:
        return parse_example_cell(text.strip(), domain)
    except ValueError as error:
        raise InputError(f"{quoted(text)} {error}.") from None


def parse_stimuli(given: str | Iterable[str | Iterable[int]], domain: Domain) -> list[ExampleSet]:
    """Read distinct sets as figures write them, in which any negative examples follow the word 'without'."""
    listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(written, Iterable) for written in listed):
        raise InputError("Give a list of sets, such as [[16, 8, 2, 64], [60]].")
    stimuli = []
    for written in listed:
        shown, *denied = (
            re.split(r"\bwithout\b", written, maxsplit=1) if isinstance(written, str) else [written]
        )
        stimuli.append(with_negatives(parse_examples(shown, domain), denied[0] if denied else None, domain))
    return list(dict.fromkeys(stimuli))


def parse_targets(given: str | int | Iterable[int | str], domain: Domain) -> list[int]:
    text = _as_text(given)
    try:
        return sorted(set(parse_number_list(text.strip(), domain)))
    except ValueError as error:
        raise InputError(f"{quoted(text)} {error}.") from None


def with_negatives(
    examples: tuple[int, ...], given: str | int | Iterable[int] | None, domain: Domain
) -> ExampleSet:
    """Add negative examples, which are written like positive ones. None or an empty set adds nothing."""
    text = "" if given is None else _as_text(given)
    try:
        return join_negatives(examples, parse_negative_cell(text.strip(), domain))
    except ValueError as error:
        raise InputError(f"Negative examples: {quoted(text)} {error}.") from None


def join_negatives(examples: tuple[int, ...], negatives: tuple[int, ...]) -> ExampleSet:
    if (count := len(examples) + len(negatives)) > MAX_EXAMPLES:
        raise ValueError(f"makes {count} examples with the positive ones, and the limit is {MAX_EXAMPLES}")
    return ExampleSet(examples, negatives)


def parse_negative_cell(text: str, domain: Domain) -> tuple[int, ...]:
    return parse_example_cell(text, domain) if _unbracketed(text) else ()


def parse_example_cell(text: str, domain: Domain) -> tuple[int, ...]:
    if not _unbracketed(text):
        raise ValueError("is empty, but an example set needs at least one number")
    examples = parse_number_list(text, domain, "example")
    if len(examples) > MAX_EXAMPLES:
        raise ValueError(f"has {len(examples)} examples, and the limit is {MAX_EXAMPLES}")
    return examples


def parse_number_list(text: str, domain: Domain, noun: str = "target") -> tuple[int, ...]:
    if not (inside := _unbracketed(text)):
        return ()
    if not isinstance(domain, int):
        return _numbers_of_names(inside, domain)
    # Python writes a tuple of one as (61,).
    members = SEPARATOR.split(inside.removesuffix(",") if text.startswith("(") else inside)
    numbers = tuple(int(found[2]) for found in map(MEMBER.fullmatch, members) if found)
    if len(numbers) < len(members):
        raise ValueError(
            _why_not_a_set(inside, "an example set" if noun == "example" else f"a list of {noun}s")
        )
    for number in numbers:
        if not 1 <= number <= domain:
            raise ValueError(f"has the {noun} {number}, which is outside the domain 1 to {domain}")
    return numbers


def describe_numbers(numbers: Sequence[int]) -> str:
    """Write ascending numbers with their runs shortened, as in '2, 4, 10..15'."""
    runs = np.split(np.asarray(numbers), np.flatnonzero(np.diff(numbers) != 1) + 1)
    return ", ".join(f"{run[0]}..{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def _as_text(given: str | int | Iterable[int | str]) -> str:
    pieces = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    texts = list(map(str, pieces))
    return (", " if any(map(str.isalpha, "".join(texts))) else " ").join(texts)


def _numbers_of_names(text: str, names: tuple[str, ...]) -> tuple[int, ...]:
    """Names may hold spaces, so spaces part them only where nothing else does."""
    number = {_folded(name): at for at, name in enumerate(names, 1)}
    words = list(map(_folded, NAME_SEPARATOR.split(text.removesuffix(","))))
    if not words[1:] and words[0] not in number and set(words[0].split()) <= number.keys():
        words = words[0].split()
    for word in (word for word in words if word not in number):
        close = difflib.get_close_matches(word, number, 1)
        hint = f" (did you mean {quoted(names[number[close[0]] - 1])}?)" if close else ""
        raise ValueError(f"names {quoted(word)}, which is not in the table of things{hint}")
    return tuple(number[word] for word in words)


def _folded(name: str) -> str:
    return " ".join(name.split()).strip("'\"").casefold()


def _unbracketed(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in BRACKETS else text


def _why_not_a_set(text: str, wanted: str) -> str:
    if DECIMAL.fullmatch(text):
        return f"is not {wanted}: a spreadsheet may have turned it into a decimal number. {MEND}"
    if DATE.search(text):
        return f"is not {wanted}: a spreadsheet may have turned it into a date. {MEND}"
    return f"is not {wanted}. Write whole numbers, like [16, 8] or 16 8"
