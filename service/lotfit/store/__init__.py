"""The only code that speaks to PostgreSQL. Its parts are data, queue, results and admin."""
