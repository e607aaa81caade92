"""Keep the results of algorithm version 1 beside those of later ones."""

from pathlib import Path

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    connection = op.get_bind().execution_options(no_parameters=True)
    connection.exec_driver_sql("SET LOCAL search_path = lotfit_private, public")
    for script in sorted(Path(__file__).parent.glob("0008_*.sql")):
        connection.exec_driver_sql(script.read_text(encoding="utf-8"))
    connection.exec_driver_sql("RESET search_path")
