"""The documented example of a new kind of job works as it is written, in one module on each side."""

import re
import shutil
from pathlib import Path

from tests.support.fits import trials
from tests.support.stores import PATIENCE, Store

ROOT = Path(__file__).parents[3]


def test_a_new_kind_of_job_needs_only_its_two_modules(servers, tmp_path):
    for package in ("service/lotfit", "workers/lotfit_workers"):
        shutil.copytree(ROOT / package, tmp_path / Path(package).name)
    page = (ROOT / "docs/how-to/extending.md").read_text()
    spec, stages, script = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    for module in (spec, stages):
        (tmp_path / module.split()[1]).write_text(module)

    with Store(servers, tmp_path) as store:
        store.lab.import_data(trials(), "exp1")
        store.worker(PYTHONPATH=tmp_path)
        printed, messages = store.client(script, PYTHONPATH=tmp_path).communicate(timeout=PATIENCE)
        assert printed == f"{trials()['response'].sum()}\n", messages
        job = store.lab.get_job("exp1/tally")
        assert (job.kind, job.state) == ("tally", "done")
        store.delete_jobs()
