"""The only code that writes to PostgreSQL."""
