"""Commands that watch and control jobs."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lotfit.cli.connecting import open_lab
from lotfit.cli.options import JobNames, Json
from lotfit.cli.output import print_json, print_table, print_text, say
from lotfit.cli.summaries import print_records, record_of
from lotfit.errors import NotFoundError

if TYPE_CHECKING:
    from lotfit.job import Job
    from lotfit.lab import Lab


def jobs(as_json: Json = False) -> None:
    """List jobs, with their owner, progress and time left."""
    from lotfit.queueing.waiting import describe_duration

    with open_lab() as lab:
        frame = lab.jobs()
    if as_json:
        return print_json(frame)
    if frame.empty:
        return say("There are no jobs yet. Queue one with `lotfit fit`.")
    shown = frame[["name", "kind", "owner", "state"]].assign(
        # Rounded down, so that 100% means done.
        progress=(frame["progress"] * 100 // 1) / 100,
        left=frame["seconds_left"].map(describe_duration, na_action="ignore"),
    )
    print_table(shown, {"progress": ".0%", "left": "s"})
    for failed in frame.dropna(subset="error").itertuples():
        print()
        print_text(f"{failed.name} failed: {failed.error}")
    return None


def wait(
    names: JobNames,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", min=0, help="Give up after this long.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Wait for jobs, and print their summaries."""
    with open_lab() as lab:
        found = _find(lab, names)
        lab.wait(found, timeout)
        records = [record_of(job) for job in found]
    return print_json(records) if as_json else print_records(records)


def cancel(names: JobNames) -> None:
    """Cancel queued or running jobs."""
    with open_lab() as lab:
        for job in _find(lab, names):
            job.cancel()
            say(f"{job.name} is {job.state}.")


def retry(names: JobNames) -> None:
    """Resume failed or cancelled jobs."""
    with open_lab() as lab:
        for job in _find(lab, names):
            say(f"{job.name} is {job.retry().state}.")


def delete(
    names: Annotated[list[str], Argument(metavar="NAME", help="Jobs, or with --dataset, datasets.")],
    dataset: Annotated[bool, Option("--dataset", help="Delete datasets instead of jobs.")] = False,
) -> None:
    """Delete jobs or datasets that nothing depends on."""
    with open_lab() as lab:
        if dataset:
            for name in dict.fromkeys(names):
                lab.delete_dataset(name)
                say(f"Deleted the dataset {name}.")
            return
        only_datasets = set(lab.datasets()["dataset"]) - set(lab.jobs()["name"])
        if mistaken := only_datasets.intersection(names):
            raise NotFoundError(f"{min(mistaken)!r} is a dataset, not a job. To delete it, add --dataset.")
        # A job can depend only on an older one.
        for job in sorted(_find(lab, names), key=lambda job: job._id, reverse=True):
            job.delete()
            say(f"Deleted the {job.kind} {job.name}.")


def _find(lab: "Lab", names: list[str]) -> list["Job"]:
    """Look up every job before any is acted on, so that a mistyped name changes nothing."""
    return [lab.get_job(name) for name in dict.fromkeys(names)]
