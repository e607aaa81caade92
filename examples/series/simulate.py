"""Simulate tones.csv: people hear series of three tones, and say which comes next."""

from pathlib import Path

import pandas as pd

from lotfit import Lab

HERE = Path(__file__).parent
SERIES = "CEGCEGC CEGGE CCEEGG CECECE GGGGG CCCEEEC EGEGEG GECCEG CCGCCG EEGEEEE CEG GCEG CCEECC ECGGC GGE"

lab = Lab.connect()
truth = {"weights": {"rise": 2, "mirror": 1}, "primitives": HERE / "tones.py"}
design = pd.DataFrame({"series": SERIES.split()})
lab.simulate("simulated-tones", HERE / "tones.grammar", design=design, participants=40, **truth)
query = """
    SELECT participant, replace(sequence, ' ', '') AS heard, response FROM responses
    WHERE dataset = 'simulated-tones' ORDER BY 1, 2
"""
lab.sql(query).to_csv(HERE / "tones.csv", index=False)
