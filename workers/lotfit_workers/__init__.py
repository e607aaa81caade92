"""The Celery app, its tasks, and samplers that know nothing of storage."""
