"""Simulate typed.csv: people type the output for each of nine lists, and see it for the first eight."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from lotfit import Lab

FUNCTIONS = {
    "third element": lambda items: items[2],
    "drop the last two": lambda items: items[:-2],
    "reverse, then drop the first": lambda items: items[::-1][1:],
    "add 2 to each": lambda items: [item + 2 for item in items],
    "keep those above the first": lambda items: [item for item in items if item > items[0]],
    "the largest, as often as the list is long": lambda items: [max(items)] * len(items),
    "first element": lambda items: items[0],
    "last element": lambda items: items[-1],
    "length": len,
    "smallest": min,
    "reverse": lambda items: items[::-1],
    "sort": sorted,
    "take two": lambda items: items[:2],
    "drop one": lambda items: items[1:],
    "double each": lambda items: [2 * item for item in items],
    "subtract 1 from each": lambda items: [item - 1 for item in items],
    "keep the even": lambda items: [item for item in items if item % 2 == 0],
    "keep those below 5": lambda items: [item for item in items if item < 5],
    "sort downwards": lambda items: sorted(items, reverse=True),
    "twice over": lambda items: items + items,
}
EXAMPLES = 8
TRUTH = {"map": 3, "reverse": 2, "sort": 0.3, "first": 3, "last": 0.3}


def design(names, seed=0):
    rng = np.random.default_rng(seed)
    rows = []
    for name in names:
        for trial in range(1, EXAMPLES + 2):
            items = rng.integers(1, 10, rng.integers(4, 7)).tolist()
            label = json.dumps(FUNCTIONS[name](items)) if trial <= EXAMPLES else ""
            rows.append({"sequence": name, "trial": trial, "items": json.dumps(items), "label": label})
    return pd.DataFrame(rows)


def simulate(lab, name, participants):
    """Return the rows of a study in which each participant learns four of the functions."""
    shown = design(FUNCTIONS)
    people = {"participants": participants, "sets_per_participant": 4}
    lab.simulate(name, "lists", weights=TRUTH, design=shown, inputs="items", **people)
    query = "SELECT participant, sequence, trial, response FROM responses WHERE dataset = %s ORDER BY 1, 2, 3"
    return lab.sql(query, [name]).merge(shown)[["participant", *shown, "response"]]


if __name__ == "__main__":
    simulate(Lab.connect(), "simulated-lists", 30).to_csv(Path(__file__).with_name("typed.csv"), index=False)
