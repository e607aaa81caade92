"""What a reader must know of a fit goes wherever its numbers go."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lotfit import Lab
from tests.store.stores import FIXTURES, restore_into
from tests.support import variants as tiny

GROWING = """
domain 12
max_nodes 9
fitted Set:
    union_{n} -> union(Set, Set)   for n in 1..6   [0.01]
    one       -> One
fixed One:
    {n}   for n in 1..4
"""
COMMANDS = {
    "table": ("summary", "FIT", "--table", "latex"),
    "plot": ("plot", "FIT", "--out", "rules.svg"),
    "export": ("export", "FIT"),
    "power": ("power", "FIT"),
    "power as JSON": ("power", "FIT", "--json"),
    "design": ("design", "FIT", "--sets", 2, "--targets", 2),
    "difference": ("difference", "FIT", "FIT"),
    "compare": ("compare", "FIT", "--folds", 2),
    "predict": ("predict", 4, 8, "--fit", "FIT"),
    "evaluate": ("evaluate", "FIT"),
    "recover": ("recover", "--fit", "FIT", "--replicates", 2),
}


def counts(examples, yes, total):
    return pd.DataFrame({"examples": examples, "target": np.arange(len(yes)) + 1, "yes": yes, "total": total})


@pytest.fixture(scope="module")
def hasty(variants):
    fit = variants["negatives"]
    assert "Do not trust" in fit.warnings()[0]
    return fit


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_gives_the_warnings_of_its_fit_once(cli, hasty, command, caplog):
    result = cli(*(hasty.name if word == "FIT" else word for word in COMMANDS[command]))
    printed = f"{result.prose} {caplog.text}".replace("\\_", "_")
    assert printed.count(f"Warning: {hasty.name}: {hasty.warnings()[0]}") == 1


def test_files_hold_the_warnings(lab, hasty, tmp_path):
    power = lab.power(hasty).wait(120)
    assert power.warnings() == [f"{hasty.name}: {text}" for text in hasty.warnings()]
    for job, table in ((hasty, "estimates"), (power, "power_estimates")):
        job.export(tmp_path)
        assert json.loads((tmp_path / f"{job.kind}.json").read_text())["warnings"] == job.warnings()
        assert "Do not trust" in (tmp_path / f"{table}.tex").read_text("utf-8")
        assert "Do not trust" in " ".join(job.plot().texts[-1].get_text().split())
    assert "Do not trust" in lab.report([power], tmp_path).read_text("utf-8")


def test_arviz_data_have_the_divergences_and_the_warnings(lab, variants):
    """With no warm-up and a low target, the steps are far too long."""
    fit = lab.fit(
        variants.dataset("negatives"), variants.grammar, **tiny.QUICK | {"warmup": 3}, target_accept=0.5
    )
    tree = fit.wait(120).to_arviz()
    diverging = tree["sample_stats"]["diverging"]
    assert diverging.shape == (2, 60) and diverging.dtype == bool
    assert diverging.sum("draw").to_numpy().tolist() == fit.chains()["divergences"].tolist()
    assert tree["posterior"].attrs["warnings"].splitlines() == fit.warnings()


@pytest.mark.parametrize(
    ("intervals", "words"), [("stimuli", "over stimuli"), ("independent", "independent")]
)
def test_the_interval_is_named(cli, lab, variants, intervals, words):
    fit = lab.fit(variants.dataset("negatives"), variants.grammar, intervals=intervals, **tiny.QUICK).wait(
        120
    )
    legend = " ".join(text.get_text() for text in fit.plot().axes[0].get_legend().get_texts())
    for shown in (cli("summary", fit.name).prose, fit.table(), legend):
        assert words in shown and "over participants" not in shown


def test_rules_at_the_limit_show_their_use(cli, lab, tmp_path):
    Path("growing.grammar").write_text(GROWING)
    lab.import_data(counts("1", [1, 0], 1), "cautions/scant", domain=12)
    fit = lab.fit("cautions/scant", "growing.grammar", preset="quick", draws=50).wait(120)
    row = fit.summary().set_index("rule").loc["one"]
    assert (
        f"{row.q95:.4f} {row.use:.4f} {row.use_q05:.4f}–{row.use_q95:.4f}" in cli("summary", fit.name).prose
    )
    assert f"| {row.use:.3f} | [{row.use_q05:.3f}, {row.use_q95:.3f}] |" in fit.table()
    assert f"Its use is {row.use:.4f}" in lab.report([fit], tmp_path).read_text("utf-8")


def test_a_model_below_the_baseline_is_said_to_be(cli, lab, variants):
    said = "less well than the baseline"
    lab.import_data(counts("4 8", np.tile([2, 1], 10), 10), "cautions/level", domain=20)
    fit = lab.fit("cautions/level", variants.grammar, **tiny.QUICK).wait(120)
    assert fit.scores()["baseline"][0] == pytest.approx(0.15 * np.log(0.15) + 0.85 * np.log(0.85))
    assert said in cli("summary", fit.name).prose
    assert said not in cli("summary", variants["negatives"].name).prose


def test_an_old_result_says_by_which_method_it_was_made(offline_cli, servers, monkeypatch):
    url = restore_into(servers.create_database(), FIXTURES / "0007.zip")
    monkeypatch.setenv("LOTFIT_DATABASE_URL", url)
    with Lab.connect(url) as lab:
        jobs = lab.jobs().query("state == 'done' and kind not in ('search', 'likelihood')")
        assert pd.notna(lab.get_fit("finite").scores()["baseline"]).all()
    for name in jobs.drop_duplicates("kind")["name"]:
        assert "with algorithm version 1" in offline_cli("summary", name).prose, name
        assert "with algorithm version 1" in offline_cli("summary", name, "--table", "markdown").prose, name
