"""Store ratings, negative examples, and how people differ."""

from pathlib import Path

from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    connection = op.get_bind().execution_options(no_parameters=True)
    connection.exec_driver_sql("SET LOCAL search_path = lotfit_private, public")
    for part in ("tables", "views", "functions", "comments"):
        connection.exec_driver_sql(Path(__file__).with_name(f"0004_{part}.sql").read_text(encoding="utf-8"))
    connection.exec_driver_sql("RESET search_path")
