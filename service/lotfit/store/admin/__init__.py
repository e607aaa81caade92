"""Migrations, roles, backups and restoring."""
