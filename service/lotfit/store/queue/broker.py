"""The Redis server that wakes workers."""

from urllib.parse import urlsplit

from lotfit.errors import InputError, StoreError


def check_broker_url(url: str) -> None:
    """Refuse a URL whose password would be taken for a user, host or port, and then logged."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("redis", "rediss", "redis+socket") and parts.port != 0
        sound &= parts.password is not None or not parts.username
        # Celery reads a semicolon as the start of another URL.
        sound &= ";" not in url and url == url.strip()
        if parts.scheme != "redis+socket":
            sound &= bool(parts.hostname) and "@" not in parts.query + parts.fragment
            sound &= parts.path.strip("/") == "" or parts.path.strip("/").isdecimal()
    except ValueError:
        sound = False
    if not sound:
        raise InputError(
            "LOTFIT_BROKER_URL is malformed. It should read redis://:PASSWORD@HOST:PORT/0, "
            "with any @, :, ;, /, ?, # or % in the password percent-encoded."
        )


def ping(url: str) -> str:
    """Connect to Redis as a worker would, and return its host and port, or its socket's path.

    The error raised on failure leaves out the client's own message, which may quote the URL and its password.
    """
    import kombu
    import redis

    check_broker_url(url)
    parts = urlsplit(url)
    place = parts.path if parts.scheme == "redis+socket" else f"{parts.hostname}:{parts.port or 6379}"
    try:
        timeouts = {"socket_connect_timeout": 3, "socket_timeout": 3}
        with kombu.Connection(url, transport_options=timeouts) as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:
        refused = isinstance(error.__cause__ or error, redis.AuthenticationError)
        raise StoreError(
            f"Redis at {place} {'refuses the password' if refused else 'does not answer'}."
        ) from None
    return place
