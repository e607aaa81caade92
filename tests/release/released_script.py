"""A user's script, written against the release. It made store.zip, so it must never change."""

import contextlib
import io
import json
import os

import pandas as pd

from lotfit.cli import main

FINITE = """
domain 20

fitted Start:
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 2..5
    interval         -> Interval

fixed Interval:
    range(m, n)   for m in 1..10, n in m + 5..m + 10
"""

RECURSIVE = """
domain 20
max_nodes 7

fitted Set:
    union            -> union(Set, Set)         [0.2]
    multiples_of_{n} -> map(n * x, 1..domain)   for n in 1..5
"""

SETS = ["4 8", "3 9 12", "10", "6 7 9", "5 15", "2 16"]
SEARCH = {"search_steps": 500, "search_keep": 10}
SMALL = {"chains": 2, "draws": 20, "warmup": 40, **SEARCH}


def write_grammars(folder):
    (folder / "finite.grammar").write_text(FINITE)
    (folder / "recursive.grammar").write_text(RECURSIVE)
    return folder / "finite.grammar", folder / "recursive.grammar"


def invented_trials(people):
    """The release keeps `negatives`, `concept`, `label`, `position` and `group` as attributes."""
    rows = [
        {
            "participant": f"p{person:02}",
            "examples": examples,
            "target": target,
            "response": int((target + (person * target + shown) % 7 // 5) % int(examples.split()[0]) == 0),
            "rt_ms": 400 + 10 * person + target,
            "negatives": ["1 19", "11", "13 17"][shown % 3],
            "concept": f"c{shown // 2}",
            "label": int(target % 4 == 0),
            "position": (target + 1) // 2,
            "group": "AB"[person % 2],
        }
        for person in people
        for shown, examples in enumerate(SETS)
        for target in range(1 + person % 2, 21, 2)
    ]
    return pd.DataFrame(rows)


def analyze(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            main(["analyze", *map(str, arguments), "--json"])
        except SystemExit as ended:
            if ended.code:
                raise RuntimeError(f"lotfit analyze ended with status {ended.code}") from None
    return json.loads(printed.getvalue())


def run(lab, folder):
    """Return what each step gave. LOTFIT_DATABASE_URL must name the lab's store, for the command."""
    if not os.environ.get("LOTFIT_DATABASE_URL"):
        raise RuntimeError("Set LOTFIT_DATABASE_URL.")
    finite, recursive = write_grammars(folder)
    invented_trials(range(12)).to_csv(folder / "ratings.csv", index=False, lineterminator="\n")
    invented_trials(range(20, 26)).to_csv(folder / "pilot.csv", index=False, lineterminator="\n")
    steps = {}

    steps["import a file"] = lab.import_data(folder / "ratings.csv", "exp1", domain=20)
    steps["import a frame"] = lab.import_data(invented_trials(range(12, 20)), "exp2", domain=20)
    steps["analyze"] = analyze(
        *(folder / "pilot.csv", "--domain", 20, "--grammar", finite, "--grammar", recursive),
        *("--exclude", "typicality:1", "--out", folder / "pilot-report"),
        *(f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()),
    )

    enumerated = steps["enumerated fit"] = lab.fit("exp1", finite, **SMALL).wait()
    searched = steps["searched fit"] = lab.fit("exp1", recursive, **SMALL).wait()
    steps["fit with a hashed name"] = lab.fit("exp1", finite, seed=1, **SMALL).wait()
    noisy = steps["fit with fitted noise"] = lab.fit(
        "exp1", finite, name="noisy", alpha="fit", lapse="fit", **SMALL
    ).wait()
    steps["fit chosen by attributes"] = lab.fit(
        "exp2", finite, name="subset", exclude=["keep:concept=c0", "keep:label=0"], sampler="mh", **SMALL
    ).wait()
    steps["refining fit"] = lab.fit("exp2", recursive, refine=True, refine_rounds=2, **SMALL).wait()

    steps["extend"] = enumerated.extend(10).wait()
    steps["extend, named"] = searched.extend(10, name="longer").wait()
    steps["refine"] = searched.refine(rounds=1).wait()
    steps["refine, named"] = searched.refine(rounds=2, name="sharper").wait()
    steps["search"] = lab.search("exp1", recursive, search_steps=300, search_keep=5).wait()
    steps["search, named"] = lab.search("exp2", recursive, name="space", search_seed=1, **SEARCH).wait()

    steps["simulate, enumerated"] = lab.simulate(
        "from finite", finite, weights={"multiples_of_3": 4}, like="exp1", random_participants=1
    )
    steps["simulate, searched"] = lab.simulate("from recursive", recursive, like="exp2", seed=1, **SEARCH)
    steps["simulate a fit"] = lab.simulate("replica", fit=searched, seed=2)
    steps["simulate a fresh design"] = lab.simulate("fresh", finite, participants=2)
    steps["fit of a simulation"] = lab.fit("from finite", finite, exclude=["typicality:1"], **SMALL).wait()

    steps["compare"] = lab.compare([enumerated, searched], folds=2).wait()
    steps["compare, named"] = lab.compare(
        [enumerated, noisy], folds=2, holdout="participants", name="noise or not"
    ).wait()
    steps["recover"] = lab.recover(finite, like="exp1", replicates=2, **SMALL).wait()
    steps["recover, named"] = lab.recover(fit=searched, replicates=2, name="recovered").wait()
    return steps
