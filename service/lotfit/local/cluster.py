"""Making and removing PostgreSQL's data folder."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from lotfit.errors import StoreError
from lotfit.local.accounts import Account, user_name
from lotfit.local.layout import Layout, data_folder, make_passable
from lotfit.local.logs import failure, open_log
from lotfit.local.programs import find_postgres


def ensure_cluster(layout: Layout) -> Path:
    """Make the data folder if there is none, and return the folder of the programs that can open it."""
    version = layout.cluster / "PG_VERSION"
    if version.exists():
        return find_postgres(int(version.read_text().split(".")[0]))
    if layout.cluster.is_symlink() or layout.cluster.exists():
        raise StoreError(
            f"{layout.cluster.resolve()} should hold PostgreSQL's files but does not. "
            f"Put them back, or remove {layout.cluster} to begin an empty store."
        )
    programs = find_postgres()
    _create(layout, programs)
    return programs


def remove_cluster(layout: Layout) -> None:
    _remove_drafts(layout)
    if layout.cluster.is_symlink():
        target = layout.cluster.resolve()
        # In a copied home, the link points to the original home's data, which must not be deleted.
        if target.name.startswith(layout.tag) and target.exists():
            shutil.rmtree(target)
        layout.cluster.unlink()
    elif (layout.cluster / "PG_VERSION").exists():
        shutil.rmtree(layout.cluster)


def _create(layout: Layout, programs: Path) -> None:
    """Create the data folder under a temporary name, and give it its real name once it is complete.

    An interrupted start therefore leaves no half-made store. If the servers' account cannot enter the home,
    the folder is made elsewhere, and the home gets a link to it.
    """
    account = Account.for_servers()
    parent = layout.home if account.can_enter(layout.home) else _reachable_folder()
    make_passable(parent)
    _remove_drafts(layout)
    draft = Path(tempfile.mkdtemp(prefix=f"{layout.tag}-", suffix=".draft", dir=parent))
    account.own(draft)
    _initdb(programs, draft, account, layout.log("postgres"))
    if parent == layout.home:
        draft.rename(layout.cluster)
    else:
        layout.cluster.symlink_to(draft.rename(draft.with_suffix("")))


def _initdb(programs: Path, folder: Path, account: Account, log: Path) -> None:
    # --auth=trust is safe because the server listens only on a socket in a private folder.
    options = ["--auth=trust", "--encoding=UTF8", "--no-locale", f"--username={user_name()}"]
    command = [str(programs / "initdb"), *options, str(folder)]
    with open_log(log) as output:
        initdb = subprocess.run(command, stdout=output, stderr=output, **account.popen_options())
    if initdb.returncode:
        raise failure("PostgreSQL could not make its data folder", log)


def _reachable_folder() -> Path:
    return data_folder() / "clusters"


def _remove_drafts(layout: Layout) -> None:
    for parent in (layout.home, _reachable_folder()):
        for draft in parent.glob(f"{layout.tag}-*.draft"):
            shutil.rmtree(draft, ignore_errors=True)
