"""The store that the released script made (store.zip), and what each step returned (store.json).

`python -m tests.release.stored` made both, with the release's Python. They never change: a later lotfit
would make a store of its own format. A later release gets a script and files of its own.
"""

import tempfile
import zipfile
from pathlib import Path

import pytest

from lotfit import Dataset, Job, Lab
from tests.release import released_script
from tests.release.additions import write_json
from tests.store.stores import back_up_to, upgrade
from tests.support.servers import LabServers
from tests.support.workers import Worker

BACKUP = Path(__file__).with_name("store.zip")
RETURNED = BACKUP.with_suffix(".json")

_CELLS = "SELECT yes, total FROM cells WHERE dataset = %s ORDER BY examples, target"
_ATTRIBUTES = """
SELECT jsonb_object_keys(attributes) AS name FROM trials WHERE dataset = %(name)s
UNION SELECT jsonb_object_keys(attributes) FROM participants WHERE dataset = %(name)s ORDER BY name
"""
_RESULTS = {
    "fit": {"summary": ["rule", "map", "mean", "sd"], "scores": ["stage", "responses", "log_likelihood"]},
    "search": {"hypotheses": ["expression"], "coverage": ["coverage"]},
    "comparison": {"summary": ["fit", "log_score"]},
    "recovery": {"summary": ["rule", "bias", "rmse"]},
}


def run_script(url, folder):
    """Run the released script in this process, and describe what each step returned."""
    with pytest.MonkeyPatch.context() as patch, Lab.connect(url) as lab:
        patch.setenv("LOTFIT_DATABASE_URL", url)
        return {step: describe(lab, result) for step, result in released_script.run(lab, folder).items()}


def describe(lab, result):
    if isinstance(result, Dataset):
        facts = ("name", "participants", "responses", "example_sets", "domain", "skipped")
        return {fact: getattr(result, fact) for fact in facts} | _contents(lab, result.name)
    if isinstance(result, Job):
        facts = {fact: getattr(result, fact) for fact in ("name", "kind", "state", "owner", "settings")}
        tables = _RESULTS[result.kind].items()
        return facts | {method: _table(getattr(result, method)()[columns]) for method, columns in tables}
    fits = [describe(lab, lab.get_fit(each["fit"])) for each in result["fits"]]
    return {"name": result["dataset"], **_contents(lab, result["dataset"]), "fits": fits}


def _contents(lab, dataset):
    cells = lab.sql(_CELLS, [dataset])
    return {
        "attributes": " ".join(lab.sql(_ATTRIBUTES, {"name": dataset})["name"]),
        "cells": " ".join(f"{cell.yes}/{cell.total}" for cell in cells.itertuples()),
    }


def _table(frame):
    return {"rows": len(frame), **frame.to_dict("list")}


def _pack_tightly(source, target):
    """A backup is compressed for speed. The files inside stay as the release wrote them."""
    with zipfile.ZipFile(source) as loose, zipfile.ZipFile(target, "x") as tight:
        for name in loose.namelist():
            tight.writestr(name, loose.read(name), zipfile.ZIP_DEFLATED, compresslevel=9)


if __name__ == "__main__":
    with LabServers() as servers, tempfile.TemporaryDirectory() as folder:
        url = servers.create_database()
        upgrade(url)
        with Worker(url, servers.broker_url, Path(folder) / "worker.log"):
            returned = run_script(url, Path(folder))
        _pack_tightly(back_up_to(url, Path(folder) / "backup.zip"), BACKUP)
        write_json(RETURNED, returned)
