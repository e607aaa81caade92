"""The Alembic revisions of the store. A released revision is never edited."""
