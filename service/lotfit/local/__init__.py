"""The private PostgreSQL, Redis and workers of a single user."""
