"""Simulate koans.csv: people say whether each scene follows a hidden rule, and are then told."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from lotfit import Lab

HERE = Path(__file__).parent
RULES = {
    "some red": lambda pieces: any(piece["color"] == "red" for piece in pieces),
    "one size": lambda pieces: len({piece["size"] for piece in pieces}) == 1,
    "no small blue": lambda pieces: {"color": "blue", "size": 1} not in pieces,
    "two blue": lambda pieces: sum(piece["color"] == "blue" for piece in pieces) == 2,
}

rng = np.random.default_rng(0)
rows = []
for name, rule in RULES.items():
    for trial in range(1, 9):
        colors = rng.choice(["red", "blue"], rng.integers(1, 4)).tolist()
        pieces = [{"color": color, "size": int(rng.integers(1, 3))} for color in colors]
        label = "yes" if rule(pieces) else "no"
        rows.append({"sequence": name, "trial": trial, "pieces": json.dumps(pieces), "label": label})
design = pd.DataFrame(rows)

lab = Lab.connect()
people = {"participants": 30, "sets_per_participant": 2}
lab.simulate("simulated-koans", "scenes", weights={"some": 8}, design=design, inputs="pieces", **people)
query = """
    SELECT participant, sequence, trial, response FROM responses
    WHERE dataset = 'simulated-koans' ORDER BY 1, 2, 3
"""
lab.sql(query).merge(design)[["participant", *design, "response"]].to_csv(HERE / "koans.csv", index=False)
