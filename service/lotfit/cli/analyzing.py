"""`lotfit analyze` and `lotfit demo`, which each run a whole analysis in one command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from lotfit.cli.connecting import open_lab, open_session
from lotfit.cli.data import dataset_record, describe_dataset
from lotfit.cli.importing import IMPORT, DryRun, pop_import_options, show_dry_run
from lotfit.cli.options import Exclude, Files, Json, Out, repeatable
from lotfit.cli.output import print_json, say, working
from lotfit.cli.plain import visible
from lotfit.cli.publishing import REPORT_FOLDER
from lotfit.cli.setting_options import FIT, PRESET, takes
from lotfit.cli.summaries import print_records, record_of
from lotfit.errors import InputError

if TYPE_CHECKING:
    from lotfit.dataset import Dataset
    from lotfit.fit import Fit
    from lotfit.lab import Lab


@takes(IMPORT | FIT)
def analyze(
    files: Files,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The dataset's name. Default: the file's.")
    ] = None,
    out: Out = REPORT_FOLDER,
    grammar: Annotated[
        list[str] | None, repeatable("--grammar", "GRAMMAR", "A built-in grammar's name, or a file.")
    ] = None,
    exclude: Exclude = None,
    dry_run: DryRun = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Import a file, fit grammars to it, and write a report.

    The default grammars are the paper's: mixture, independent and compositional. With --features or --things
    they are conjunctions, dnf and boolean. With --series it is series, and with --inputs arithmetic, lists or
    scenes, as the inputs are. Nothing is stored until everything has been checked, and a repeated command
    reuses what is stored.
    """
    options = pop_import_options(settings)
    if dry_run:
        return show_dry_run(files, options, as_json)
    with working("Importing"):
        from lotfit.cli.analysis_plan import Analysis
        from lotfit.queueing.imports import ImportRequest
        from lotfit.report.files import check_folder

        check_folder(out)
        session = open_session()
        request = ImportRequest.of(session, files, name, **options)
        plan = Analysis.checked(session, request, grammar or (), exclude or (), settings)
    with open_lab(session) as lab:
        with working("Storing"):
            dataset, fits = plan.queue(lab)
        outcome = _finish(lab, dataset, fits, out)
    if as_json:
        return print_json(outcome)
    print_records(outcome["fits"])
    return print(f"\nReport: {visible(str(outcome['report']))}")


@takes(PRESET)
def demo(
    out: Out = Path("lotfit-demo"),
    objects: Annotated[
        bool, Option("--objects", help="Simulate people who learn rules about objects.")
    ] = False,
    functions: Annotated[
        bool, Option("--functions", help="Simulate people who learn functions of two numbers.")
    ] = False,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Analyze a simulated experiment, and leave nothing running.

    It uses a store of its own, and deletes it afterwards.
    """
    from lotfit.cli.demo import queue_demo, throwaway_lab, with_truth
    from lotfit.cli.demo_summary import print_demo
    from lotfit.report.files import check_folder
    from lotfit.specs.settings import FitSettings, read_settings

    if objects and functions:
        raise InputError("Give --objects or --functions, not both.")
    check_folder(out)
    read_settings(FitSettings, settings)
    say("This demo analyzes simulated data, in a store of its own that it deletes afterwards.")
    with throwaway_lab() as lab:
        with working("Simulating"):
            dataset, fits = queue_demo(
                lab, "objects" if objects else "functions" if functions else "numbers", **settings
            )
        outcome = _finish(lab, dataset, fits, out)
        outcome["recovered"] = with_truth(dataset, fits)
    return print_json(outcome) if as_json else print_demo(outcome)


def _finish(lab: "Lab", dataset: "Dataset", fits: list["Fit"], out: Path) -> dict[str, Any]:
    say(describe_dataset(dataset))
    say(f"Fitting {', '.join(fit.grammar for fit in fits)}.")
    from lotfit.queueing.waiting import going_on, wait_for
    from lotfit.report.page import Gallery, Report

    report, waiting = Report(Gallery.of()), list(fits)
    while waiting:
        finished = wait_for(lab._session, [fit.name for fit in waiting], None, True, for_first=True)
        for fit in [fit for fit in waiting if fit.name in finished]:
            waiting.remove(fit)
            with going_on([other.name for other in waiting]), working(f"Drawing {fit.grammar}"):
                report.add_fit(fits.index(fit) + 1, fit._results())
    page = report.write(out)
    return {**dataset_record(dataset), "fits": [record_of(fit) for fit in fits], "report": page}
