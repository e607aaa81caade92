"""Write the fixture of the newest schema: python -m tests.store.make_fixture

Run it once before a schema is released. The fixtures of released schemas never change.
"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from lotfit import Lab
from lotfit.store.admin import schema
from lotfit.store.admin.backup import back_up
from lotfit.store.database import Database
from tests.store.contents import view_columns, view_digest
from tests.store.populating import QUICK, finish_every_kind_of_job, write_grammars
from tests.store.stores import FIXTURES
from tests.support.servers import LabServers
from tests.support.workers import Worker


def expected_values(url, lab):
    views = view_columns(url)
    done = lab.sql("SELECT fit FROM fits WHERE state = 'done' ORDER BY fit")["fit"]
    return {
        "jobs": {job.name: [job.kind, job.state] for job in lab.jobs().itertuples()},
        "means": {name: lab.get_fit(name).summary()["mean"].tolist() for name in done},
        "views": {view: {"columns": views[view], **view_digest(url, view, views[view])} for view in views},
    }


def make(servers, folder):
    url, backup = servers.create_database("fixture"), FIXTURES / f"{schema.HEAD}.zip"
    with closing(Database(url)) as database:
        schema.upgrade(database)
        with Lab.connect(url) as lab:
            with Worker(url, servers.broker_url, folder / "worker.log"):
                finish_every_kind_of_job(lab, folder)
            finite, _ = write_grammars(folder)
            lab.fit("trials", finite, name="queued", **QUICK)
            lab.fit("trials", finite, name="cancelled", seed=1, **QUICK).cancel()
            expected = expected_values(url, lab)
        backup.unlink(missing_ok=True)
        back_up(database, backup)
    backup.chmod(0o644)
    backup.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
    return backup


if __name__ == "__main__":
    with LabServers() as servers, tempfile.TemporaryDirectory() as folder:
        print(make(servers, Path(folder)))
