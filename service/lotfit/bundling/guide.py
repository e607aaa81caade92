"""The files that tell a reader what a bundle holds, and that rerun it."""

import hashlib
import pprint
from pathlib import Path

from lotfit.bundling.manifest import JobStep, Manifest, with_room_for_a_prefix
from lotfit.writing.markup import as_markdown

_README = """\
# An analysis made with lotfit

To check it, install lotfit {version} or newer, and run this in the folder above:

    lotfit reproduce FOLDER

That verifies the checksums, reruns every job from the data, and says whether the numbers agree. It runs no
code from this folder. To vary the analysis, copy the folder and edit `rerun.py`, which takes the same steps.

| File | Contents |
|---|---|
| `methods.md` | A methods paragraph, with its references |
| `report/report.html` | The results and figures. Each figure is also a PDF beside it. |
| `data/` | The responses, with those that were excluded. 1 is yes, and ratings run from 0 to 1. |
| `grammars/` | The grammars, any primitives to read, and as `.json` their calls, which a rerun uses |
| `results/` | Each job's tables, with its exclusions or its folds |
| `bundle.json` | Every step with its settings and seeds, and the versions of the software |
| `SHA256SUMS` | The checksums, which `sha256sum --check SHA256SUMS` verifies too |

{privacy}

| Job | Results |
|---|---|
{jobs}
"""
_SCRIPT = '''\
"""Rerun the analysis in this folder, and write its report to a new folder beside it."""

from pathlib import Path

from lotfit import Lab

HERE = Path(__file__).resolve().parent
# A name in a store stands for one request, so change this when you change a step.
PREFIX = {prefix!r}

lab = Lab.connect()
jobs = []

{calls}
lab.wait(jobs)
print(lab.report(jobs, HERE.with_name(f"{{HERE.name}}-rerun")))
'''


class _Code(str):
    def __repr__(self) -> str:
        return str(self)


def write_guide(manifest: Manifest, folder: Path, keep_ids: bool, keep_attributes: bool) -> None:
    privacy = "Participants have " + ("their own ids." if keep_ids else "new ids, in a random order.")
    privacy += " Attributes that no analysis used are left out." * (not keep_attributes)
    jobs = "\n".join(f"| {as_markdown(job.name)} | `{job.results}/` |" for job in manifest.jobs)
    readme = _README.format(version=manifest.software["lotfit"], privacy=privacy, jobs=jobs)
    # The last file stops git from changing line ends, which would change the checksums.
    for name, text in {
        "README.md": readme,
        "rerun.py": _script(manifest),
        ".gitattributes": "* -text\n",
    }.items():
        (folder / name).write_bytes(text.encode())


def _script(manifest: Manifest) -> str:
    """Users' text enters it only as the literals that `repr` writes."""
    calls = []
    for step in manifest.steps:
        arguments = step.arguments(
            lambda name: _Code(f"PREFIX + {with_room_for_a_prefix(name)!r}"),
            lambda file: _Code(f"HERE / {file!r}"),
        )
        values = {
            name: pprint.pformat(value, width=90, sort_dicts=False) for name, value in arguments.items()
        }
        lines = "".join(
            f"    {name}={value.replace(chr(10), chr(10) + ' ' * (5 + len(name)))},\n"
            for name, value in values.items()
        )
        call = f"lab.{step.method}(\n{lines})"
        calls.append(
            f"job = {call}\njobs.append(job{_waiting(step, manifest)})\n"
            if isinstance(step, JobStep)
            else f"{call}\n"
        )
    prefix = f"rerun-{hashlib.sha256(manifest.text().encode()).hexdigest()[:6]}/"
    return _SCRIPT.format(prefix=prefix, calls="\n".join(calls))


def _waiting(step: JobStep, manifest: Manifest) -> str:
    return ".wait()" if step.name in manifest.needed_finished else ""
