"""Celery's consumer, made to come back soon after Redis does."""

from typing import Any

from celery.worker import state
from celery.worker.consumer import Consumer


class PromptConsumer(Consumer):
    def ensure_connected(self, conn: Any) -> Any:
        """Celery's own pauses grow to 30 s, and it logs each. The dispatcher reports an outage once."""
        conn = conn.ensure_connection(interval_start=1, interval_step=0, callback=state.maybe_shutdown)
        self.first_connection_attempt = False
        return conn
