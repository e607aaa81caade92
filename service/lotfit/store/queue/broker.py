"""The Redis server that wakes workers."""

import ssl
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from lotfit.errors import InputError, StoreError

_VERIFYING = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}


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


def verifying(url: str) -> str:
    """Return a URL with which Celery checks a TLS server's certificate and name. By default it takes any."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    options = _VERIFYING | dict(parse_qsl(parts.query))
    return parts._replace(query=urlencode(options, quote_via=quote)).geturl()


def trouble(error: BaseException | None) -> str:
    """Say what is wrong with Redis, without the client's message, which may quote the password."""
    import redis

    while error is not None:
        if isinstance(error, redis.AuthenticationError):
            return "refuses the password"
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"has a certificate that cannot be trusted ({error.verify_message.rstrip('.')}). If your own "
                "authority signed it, end LOTFIT_BROKER_URL with ?ssl_ca_certs=FILE"
            )
        error = error.__cause__ or error.__context__
    return "does not answer"


def ping(url: str) -> str:
    """Connect to Redis as a worker would, and return its host and port, or its socket's path."""
    import kombu

    check_broker_url(url)
    parts = urlsplit(url)
    place = parts.path if parts.scheme == "redis+socket" else f"{parts.hostname}:{parts.port or 6379}"
    try:
        timeouts = {"socket_connect_timeout": 3, "socket_timeout": 3}
        with kombu.Connection(verifying(url), transport_options=timeouts) as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:
        raise StoreError(f"Redis at {place} {trouble(error)}.") from None
    return place
