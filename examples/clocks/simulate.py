"""Write clocks.csv, the tutorial's data. The responses are simulated from clocks.grammar."""

from pathlib import Path

import numpy as np
import pandas as pd
from clocks import mirror, wrap

from lotfit import Lab

HERE = Path(__file__).parent
WEIGHTS = {"start": 4, "forward": 3, "back": 1, "mirrored": 2, "dots": 3}
MACHINES = {
    "add": lambda hour, dots: hour + dots,
    "subtract": lambda hour, dots: hour - dots,
    "add-two": lambda hour, dots: hour + 2,
    "add-twice": lambda hour, dots: hour + 2 * dots,
    "mirror": lambda hour, dots: mirror(hour),
    "mirror-add": lambda hour, dots: mirror(hour) + dots,
}

rng = np.random.default_rng(1)
rows = []
for sequence, machine in MACHINES.items():
    for trial in range(1, 6):
        hour = rng.integers(1, 13)
        dots = rng.integers(1, 5)
        rows.append((sequence, trial, hour, dots, wrap(machine(hour, dots)), 12))
trials = pd.DataFrame(rows, columns=["sequence", "trial", "hour", "dots", "label", "response"])
# Each of 40 people sees every sequence. The simulation replaces these stand-in responses.
trials = trials.merge(pd.DataFrame({"participant": [f"sim{n:02}" for n in range(1, 41)]}), how="cross")

with Lab.connect() as lab:
    lab.import_data(trials, "clock-trials", inputs=["hour", "dots"], choices="1..12")
    lab.simulate(
        "clock-people",
        HERE / "clocks.grammar",
        primitives=HERE / "clocks.py",
        like="clock-trials",
        weights=WEIGHTS,
        lapse=0.15,
        random_participants=2,
    )
    responses = lab.sql("""
        SELECT participant, sequence, trial, input -> 'hour' AS hour, input -> 'dots' AS dots, label, response
        FROM responses WHERE dataset = 'clock-people' ORDER BY participant, sequence, trial
    """)
responses.to_csv(HERE / "clocks.csv", index=False)
