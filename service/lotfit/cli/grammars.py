"""`lotfit grammar`: commands that need no store."""

from itertools import takewhile
from typing import Annotated, Any

import typer
from typer import Argument, Option

from lotfit.cli.options import Json, OneGrammar
from lotfit.cli.output import print_json, print_table, print_text, working
from lotfit.cli.plain import visible
from lotfit.text import counted

app = typer.Typer(help="List, show, check and try out grammars.", no_args_is_help=True)

_Source = Annotated[str, Argument(metavar="GRAMMAR", help="A built-in grammar's name, or a file.")]
_NO_RULES = "fixed Start:\n    everything -> 1..domain\n"


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the built-in grammars."""
    from importlib.resources import files

    from lotfit.reading.grammars import built_in_names

    records = []
    for name in built_in_names():
        lines = files("lotfit.grammars").joinpath(f"{name}.grammar").read_text("utf-8").splitlines()
        comment = takewhile(lambda line: line.startswith("#"), lines)
        records.append({"grammar": name, "description": " ".join(line.lstrip("# ") for line in comment)})
    if as_json:
        return print_json(records)
    for record in records:
        print_text(record["description"], indent=f"{record['grammar']:15}")
    return None


@app.command()
def show(grammar: _Source, as_json: Json = False) -> None:
    """Print a grammar's text, with all that it extends."""
    from lotfit.reading.grammars import load_grammar

    loaded = load_grammar(grammar)
    if as_json:
        return print_json({"grammar": loaded.name, "text": loaded.text})
    return print("\n".join(visible(line.expandtabs(4)) for line in loaded.text.rstrip().split("\n")))


@app.command()
def check(grammar: _Source, as_json: Json = False) -> None:
    """Report any mistake with its line, or list the fitted rules."""
    import numpy as np

    from lotfit.model.grammar.trees import sample_tree
    from lotfit.model.space import space_method
    from lotfit.model.space.size_limit import size_limit
    from lotfit.reading.grammars import load_grammar

    with working("Checking"):
        loaded = load_grammar(grammar)
        space = space_method(loaded).build()
        if space is None:
            # This raises an error if the grammar almost never gives a set.
            sample_tree(loaded, np.random.default_rng(0))
    searched, hypotheses = space is None, None if space is None else len(space)
    symbols: list[dict[str, Any]] = [
        {
            "nonterminal": symbol.name,
            "fitted": symbol.shape is not None,
            "rules": [loaded.rules[index].name for index in symbol.rules],
        }
        for symbol in loaded.nonterminals.values()
    ]
    if as_json:
        facts = {
            "grammar": loaded.name,
            "domain": None if loaded.objects else loaded.domain,
            "searched": searched,
        }
        return print_json({**facts, "hypotheses": hypotheses, "nonterminals": symbols})
    size = "is searched" if searched else f"has {hypotheses:,} hypotheses, which are enumerated"
    if loaded.objects and space:
        limit = size_limit(space)
        trees = f"of up to {limit} nodes" if limit else "of every size"
        print_text(
            f"{loaded.name} is sound. It takes its rules from a dataset's features. On made-up "
            f"{loaded.universe}, its trees {trees} have {hypotheses:,} extensions."
        )
    else:
        print_text(f"{loaded.name} is sound. It is over {loaded.universe}, and {size}.")
    print()
    width = max(map(len, loaded.nonterminals)) + 2
    for each in symbols:
        rules = counted(len(each["rules"]), "fitted rule" if each["fitted"] else "fixed rule")
        listed = f": {', '.join(each['rules'])}" if each["fitted"] else ""
        print_text(rules + listed, indent=each["nonterminal"].ljust(width))
    return None


@app.command()
def sample(
    grammar: _Source,
    count: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many to draw.")] = 10,
    seed: Annotated[int, Option(metavar="N", min=0, help="Random seed.")] = 0,
    as_json: Json = False,
) -> None:
    """Draw hypotheses under the initial weights."""
    import numpy as np
    import pandas as pd

    from lotfit.model.extensions import describe_numbers
    from lotfit.model.grammar.trees import Describer, sample_tree
    from lotfit.reading.grammars import load_grammar

    with working("Drawing"):
        loaded, rng = load_grammar(grammar), np.random.default_rng(seed)
        describe, drawn = Describer(loaded), [sample_tree(loaded, rng) for _ in range(count)]
    frame = pd.DataFrame([_hypothesis(describe(tree), bits) for tree, bits in drawn])
    if loaded.objects:
        frame = frame.assign(share=frame["size"] / loaded.universe.size).drop(columns=["size", "members"])
    elif not as_json:
        frame["members"] = frame["members"].map(describe_numbers)
    return print_json(frame) if as_json else print_table(frame, {"share": ".2f"})


@app.command("eval")
def evaluate(
    expression: Annotated[str, Argument(metavar="EXPRESSION", help="A set, such as 'map(x ^ 2, 1..9)'.")],
    grammar: OneGrammar = None,
    as_json: Json = False,
) -> None:
    """Show the numbers that an expression stands for.

    With --grammar, it may use that grammar's definitions and named sets.
    """
    from lotfit.model.extensions import describe_numbers
    from lotfit.model.grammar import grammar_from_text
    from lotfit.model.grammar.trees import evaluate_text
    from lotfit.reading.grammars import load_grammar

    loaded = load_grammar(grammar) if grammar else grammar_from_text("none", _NO_RULES)
    record = _hypothesis(expression, evaluate_text(loaded, expression))
    if as_json:
        return print_json(record)
    return print(describe_numbers(record["members"]) or "(empty)")


def _hypothesis(expression: str, bits: int) -> dict[str, Any]:
    from lotfit.model.extensions import numbers_from_bits

    return {"expression": expression, "size": bits.bit_count(), "members": numbers_from_bits(bits)}
