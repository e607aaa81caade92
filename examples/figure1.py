"""Draw Figure 1 of Bigelow and Piantadosi (2016).

    python examples/figure1.py [figure1.pdf]

People see the example 16, and are asked about 15, which is near it, or 64, which shares rules with it.
Six made-up sets of answers give six posteriors of λ0, the mixture grammar's probability of `math`.
"""

import argparse
import sys
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from lotfit import Fit, Lab

TARGETS = [15, 64]
ANSWERS = [(3, 3), (1, 9), (9, 1)]


def queue_fit(lab: Lab, target: int, yes: int, no: int) -> Fit:
    counts = pd.DataFrame({"examples": ["[16]"], "target": [target], "yes": [yes], "no": [no]})
    dataset = lab.import_data(counts, name=f"figure1-{target}-{yes}yes-{no}no")
    return lab.fit(dataset.name, grammar="mixture")


def main(path: str) -> None:
    cases = [(target, yes, no) for target, (yes, no) in product(TARGETS, ANSWERS)]
    with Lab.connect() as lab:
        fits = [queue_fit(lab, *case) for case in cases]
        lab.wait(fits)
        posteriors = [fit.draws().query("rule == 'math'")["probability"] for fit in fits]

    figure = Figure(figsize=(7.2, 4), layout="constrained")
    panels = figure.subplots(len(TARGETS), len(ANSWERS), sharex=True, sharey=True).flat
    print("target  yes  no   mean     sd")
    for letter, axes, (target, yes, no), draws in zip("abcdef", panels, cases, posteriors, strict=True):
        axes.hist(draws, bins=20, range=(0, 1), density=True)
        axes.set_title(f"({letter}) {target}: {yes} yes, {no} no", fontsize=10)
        print(f"{target:6} {yes:4} {no:3} {draws.mean():6.3f} {draws.std():6.3f}")
    figure.supxlabel("λ0, the probability of a mathematical concept", fontsize=10)
    figure.supylabel("Posterior density", fontsize=10)
    figure.savefig(path, dpi=200)
    print(f"Wrote {path}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", nargs="?", default="figure1.pdf", help="the file to write (figure1.pdf)")
    main(parser.parse_args().path)
