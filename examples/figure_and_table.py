"""Fit a grammar to simulated data, and make a figure and a table for a paper."""

from pathlib import Path

from lotfit import Lab

LABELS = {"math": "a rule", "interval": "an interval", "even": "even numbers"}

with Lab.connect() as lab:
    data = lab.simulate(
        "example-evens", weights={"math": 2, "even": 12, "multiples_of_11": 6}, participants=30
    )
    fit = lab.fit(data.name, "independent", preset="quick").wait()

    figure = fit.plot(top=8, labels=LABELS)
    figure.axes[0].set_xlim(0, 1)
    figure.savefig("rules.pdf")
    Path("estimates.tex").write_text(fit.table("latex", labels=LABELS), "utf-8")
    print("Wrote rules.pdf and estimates.tex")
