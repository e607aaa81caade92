"""`lotfit grammar`: commands that need no store."""

from itertools import takewhile
from typing import Annotated, Any

import typer
from typer import Argument, Option

from lotfit.cli.options import Json, OneGrammar, Primitives
from lotfit.cli.output import print_json, print_table, print_text, working
from lotfit.cli.plain import visible
from lotfit.errors import InputError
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
def show(grammar: _Source, primitives: Primitives = None, as_json: Json = False) -> None:
    """Print a grammar's text, with all that it extends."""
    from lotfit.reading.grammars import load_grammar

    loaded = load_grammar(grammar, primitives)
    if as_json:
        return print_json({"grammar": loaded.name, "text": loaded.text})
    return print("\n".join(visible(line.expandtabs(4)) for line in loaded.text.rstrip().split("\n")))


@app.command()
def check(grammar: _Source, primitives: Primitives = None, as_json: Json = False) -> None:
    """Report any mistake with its line, or list the fitted rules."""
    import numpy as np

    from lotfit.model.grammar.trees import sample_tree
    from lotfit.model.space import space_method
    from lotfit.model.space.size_limit import size_limit
    from lotfit.reading.grammars import load_grammar

    with working("Checking"):
        loaded = load_grammar(grammar, primitives)
        universe = loaded.universe
        method = space_method(loaded)
        space = method.build() if universe.stands_in_well else None
        if method.needs_search:
            # This raises an error if the grammar almost never gives a set.
            sample_tree(loaded, np.random.default_rng(0))
    hypotheses = None if space is None else len(space)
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
            "domain": universe.facts(0).get("domain"),
            "searched": method.needs_search,
        }
        return print_json({**facts, "hypotheses": hypotheses, "nonterminals": symbols})
    if not universe.stands_in_well:
        print_text(f"{loaded.name} is sound, as far as can be told without a dataset of {universe}.")
    elif universe.shapes_rules and space:
        limit = size_limit(space)
        trees = f"of up to {limit} nodes" if limit else "of every size"
        print_text(
            f"{loaded.name} is sound. It takes its rules from a dataset's features. On made-up "
            f"{loaded.universe}, its trees {trees} have {hypotheses:,} extensions."
        )
    else:
        size = "is searched" if space is None else f"has {hypotheses:,} hypotheses, which are enumerated"
        print_text(f"{loaded.name} is sound. It is over {loaded.universe}, and {size}.")
    print()
    width = max(map(len, loaded.nonterminals)) + 2
    for symbol in symbols:
        rules = counted(len(symbol["rules"]), "fitted rule" if symbol["fitted"] else "fixed rule")
        listed = f": {', '.join(symbol['rules'])}" if symbol["fitted"] else ""
        print_text(rules + listed, indent=symbol["nonterminal"].ljust(width))
    return None


@app.command()
def sample(
    grammar: _Source,
    count: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many to draw.")] = 10,
    seed: Annotated[int, Option(metavar="N", min=0, help="Random seed.")] = 0,
    primitives: Primitives = None,
    as_json: Json = False,
) -> None:
    """Draw hypotheses under the initial weights."""
    import numpy as np
    import pandas as pd

    from lotfit.model.grammar.trees import Describer, extension_of, sample_tree
    from lotfit.reading.grammars import load_grammar

    with working("Drawing"):
        loaded = load_grammar(grammar, primitives)
        rng = np.random.default_rng(seed)
        trees = [sample_tree(loaded, rng) for _ in range(count)]
        frame = pd.DataFrame({"expression": map(Describer(loaded), trees)})
        if loaded.universe.stands_in_well:
            members = np.array([extension_of(loaded, tree) for tree in trees])
            frame = frame.assign(**loaded.universe.described_extensions(members, briefly=not as_json))
    return print_json(frame) if as_json else print_table(frame, {"share": ".2f"})


@app.command("eval")
def evaluate(
    expression: Annotated[str, Argument(metavar="EXPRESSION", help="A set, such as 'map(x ^ 2, 1..9)'.")],
    grammar: OneGrammar = None,
    primitives: Primitives = None,
    as_json: Json = False,
) -> None:
    """Show the numbers that an expression stands for.

    With --grammar, it may use that grammar's definitions and named sets.
    """
    from lotfit.model.grammar.trees import evaluate_text
    from lotfit.reading.grammars import load_grammar
    from lotfit.universes import grammar_from_text

    if primitives and not grammar:
        raise InputError("Give the --grammar that goes with these --primitives.")
    loaded = load_grammar(grammar, primitives) if grammar else grammar_from_text("none", _NO_RULES)
    described = loaded.universe.described_extensions(
        evaluate_text(loaded, expression)[None], briefly=not as_json
    )
    record = {name: values[0] for name, values in described.items()}
    return (
        print_json({"expression": expression, **record}) if as_json else print(record["members"] or "(empty)")
    )
