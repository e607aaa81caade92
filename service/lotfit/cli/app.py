"""The Typer application, which registers every command in the order that --help lists them."""

from collections.abc import Callable
from itertools import groupby
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from lotfit.cli import (
    analyzing,
    data,
    fitting,
    grammars,
    jobs,
    operations,
    people,
    planning,
    predicting,
    publishing,
    results,
    studies,
    sweeping,
)
from lotfit.cli.repeats import refuse_repeats
from lotfit.version import VERSION

_SECTIONS: dict[str, list[Callable[..., None]]] = {
    "Start here": [analyzing.demo, analyzing.analyze],
    "Data": [data.import_, data.datasets, data.preview, data.sql],
    "Models": [fitting.fit, fitting.refit, fitting.extend, predicting.predict, fitting.search],
    "Results": [
        results.summary,
        people.participants,
        results.evaluate,
        results.difference,
    ],
    "Publishing": [
        publishing.report,
        publishing.plot,
        publishing.export,
        publishing.bundle,
        publishing.reproduce,
    ],
    "Checks": [people.check, sweeping.sweep, studies.compare, studies.simulate, studies.recover],
    "Planning": [planning.power, planning.design],
    "Jobs": [jobs.jobs, jobs.wait, jobs.cancel, jobs.retry, jobs.delete],
}


class _Sections(TyperGroup):
    """Lists the commands under section headings in plain-text help, and refuses repeated options.

    Typer's plain help has a single list of commands. Its Rich help has sections, but takes longer to import
    than the rest of the command line.
    """

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        refuse_repeats(ctx, self, args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        def section(command: Any) -> str:
            return command.rich_help_panel

        order = list(dict.fromkeys(map(section, self.commands.values())))
        commands = sorted(self.commands.values(), key=lambda command: order.index(section(command)))
        for title, members in groupby(commands, section):
            with formatter.section(title):
                formatter.write_dl([(f"{one.name:10}", one.get_short_help_str(200)) for one in members])


app = typer.Typer(
    cls=_Sections,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lotfit {VERSION}")
        raise typer.Exit


@app.callback()
def _lotfit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Infer the rule probabilities of a language of thought from people's judgements of concepts."""


for _title, _commands in _SECTIONS.items():
    for _command in _commands:
        app.command(_command.__name__.rstrip("_"), rich_help_panel=_title)(_command)
app.add_typer(grammars.app, name="grammar", rich_help_panel="Models")
operations.register(app)
