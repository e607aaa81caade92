import base64
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

ODD_GRAMMAR = """
domain 30
fitted Start:
    math -> Math
    interval -> Interval
fitted Math:
    multiples_of_{n} -> {x where x % n == 0}   for n in 2..5   # </pre><i id="injected">
fixed Interval:
    range(m, n)   for m in 1..domain, n in m..domain
"""


class Page(HTMLParser):
    """A report's text, table rows (by the table's id or class), and each figure's words (by its file)."""

    def __init__(self, path):
        super().__init__()
        self.text, self.tables, self.figures, self.attributes = "", [], {}, []
        self._row = self._image = None
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())

    def rows(self, name):
        return [rows for found, rows in self.tables if found == name]

    def figure(self, part):
        (words,) = [words for file, words in self.figures.items() if part in file]
        return words

    def handle_starttag(self, tag, attributes):
        self.attributes += attributes
        named = dict(attributes)
        if tag == "table":
            self.tables.append((named.get("id") or named["class"], []))
        elif tag == "tr":
            self.tables[-1][1].append(row := [])
            self._row = row
        elif tag in ("td", "th"):
            self._row.append("")
        elif tag == "img":
            self._image = ElementTree.fromstring(base64.b64decode(named["src"].partition(",")[2]))
        elif tag == "a" and "data-sha256" in named:
            self.figures[named["href"]] = [each.text for each in self._image.findall(".//{*}text")]

    def handle_endtag(self, tag):
        if tag == "tr":
            self._row[:] = [cell.strip() for cell in self._row]
            self._row = None

    def handle_data(self, data):
        self.text += data
        if self._row:
            self._row[-1] += data


@pytest.fixture(scope="session")
def read_page():
    return Page


@pytest.fixture(scope="session")
def odd(lab, tmp_path_factory):
    """A fit over 1..30 with a fitted lapse, in which everything that can be named has an awkward name."""
    dataset = """<i id="injected">"Ann's" $\\frac{$ ../&amp;"""
    participant = """<script>document.title = "injected"</script>O'Neil"""
    rng, rows = np.random.default_rng(0), []
    for at, person in enumerate([participant, *"abcdefghijk"]):
        for examples in ([4, 8], [8, 4], [15], [21, 23]):
            for target in range(1, 29):
                chance = 0.5 if at == 0 else 0.95 if target % examples[0] == 0 else 0.05
                rows.append((person, str(examples), target, int(rng.random() < chance), "AB"[at > 8]))
    trials = pd.DataFrame(rows, columns=["participant", "examples", "target", "response", "group"])
    lab.import_data(trials, name=dataset, domain=30)
    grammar = tmp_path_factory.mktemp("grammar") / "odd.grammar"
    grammar.write_text(ODD_GRAMMAR)
    settings = {"preset": "quick", "exclude": ["keep:group=A", "typicality:1"], "lapse": "fit"}
    fit = lab.fit(dataset, grammar, name="""../$\\frac{$ <b>"数"/""", **settings).wait(120)
    return SimpleNamespace(fit=fit, dataset=dataset, participant=participant, trials=trials)


@pytest.fixture(scope="session")
def one_cell(lab):
    """The name of a dataset of counts with a single cell."""
    counts = pd.DataFrame({"examples": ["[16]"], "target": [64], "yes": [9], "no": [1]})
    return lab.import_data(counts, name="report-cell").name


@pytest.fixture(scope="session")
def unfitted(lab, one_cell, tmp_path_factory):
    """A fit with nothing to fit, whose report is the quickest to draw."""
    grammar = tmp_path_factory.mktemp("grammar") / "unfitted.grammar"
    grammar.write_text("extends mixture\nfixed Start:\n")
    return lab.fit(one_cell, grammar, preset="quick").wait(120)


@pytest.fixture(scope="session")
def studies(lab, small_fits):
    """A finished comparison and recovery."""
    comparison = lab.compare(
        [small_fits["mixture"], small_fits["independent"]], folds=2, name="shown/compared"
    )
    recovery = lab.recover(
        "mixture", participants=3, replicates=4, name="shown/recovered", draws=50, chains=1
    )
    return comparison.wait(120), recovery.wait(120)
