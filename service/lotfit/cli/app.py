"""Every command, in the order of the help."""

import typer

from lotfit.cli import operations

# Rich's help takes longer to import than everything else together.
app = typer.Typer(
    help="Infer the rule probabilities of a language of thought from number-game judgements.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
)

operations.register(app)
