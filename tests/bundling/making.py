"""A small study of simulated people. `python -m tests.bundling.making` saves its bundle as a fixture."""

import shutil
import tempfile
from pathlib import Path

from lotfit import Lab
from lotfit.bundling.manifest import FORMAT
from tests.store.stores import upgrade
from tests.support import variants
from tests.support.servers import LabServers
from tests.support.workers import Worker

FIXTURES = Path(__file__).with_name("fixtures")
QUICK = {"chains": 2, "draws": 200, "warmup": 60}


def run_study(lab, folder, name):
    """Return a comparison and a recovery. All that is private has `secret` in it."""
    trials = (
        variants.trials("vary").query("participant != @variants.FIRST").drop(columns=["held", "negatives"])
    )
    trials = trials.assign(participant="secret" + trials["participant"].str[1:], email="secret@example.org")
    trials.replace(variants.CHILD, "child").to_csv(folder / "secret-export.csv", index=False)
    (grammar := folder / "tiny.grammar").write_text(variants.GRAMMAR)
    lab.import_data(folder / "secret-export.csv", name, domain=20)
    exclude = ["participants:secret9,secret10", "drop:participant=secret2", "keep:age=8..", "typicality:1"]
    fits = [
        lab.fit(name, grammar, name=f"{name}/{label}", exclude=exclude, **QUICK | settings)
        for label, settings in [("pooled", {}), ("classes", {"classes": 2})]
    ]
    comparison = lab.compare(fits, folds=2, holdout="participants", name=f"{name}/comparison")
    recovery = lab.recover(fit=fits[0].wait(300), replicates=3, name=f"{name}/recovery")
    lab.wait([*fits, comparison, recovery], 300)
    return [comparison, recovery]


if __name__ == "__main__":
    with LabServers() as servers, tempfile.TemporaryDirectory() as scratch:
        folder, url = Path(scratch), servers.create_database()
        upgrade(url)
        with Worker(url, servers.broker_url, folder / "worker.log"), Lab.connect(url) as lab:
            bundle = lab.bundle(run_study(lab, folder, "simulated"), folder / "bundle")
        print(shutil.make_archive(str(FIXTURES / str(FORMAT)), "zip", bundle))
