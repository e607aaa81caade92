"""`lotfit db`: commands for a store's administrator."""

import typer

app = typer.Typer(help="Upgrade, back up and restore the store, and say who may use it.", no_args_is_help=True)


@app.command()
def upgrade() -> None:
    """Create the store, or migrate it to this version of lotfit."""
    from lotfit.store import schema
    from lotfit.store.servers import Servers

    schema.upgrade(Servers.configured().open())
