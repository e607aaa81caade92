"""Celery, claims, leases and checkpoints. Nothing here knows any mathematics."""
