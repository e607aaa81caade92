"""A rediss:// broker must show a certificate that is trusted, and that has its name."""

import subprocess

import pytest

from lotfit import StoreError
from lotfit.local.programs import find_redis
from lotfit.store.queue.broker import ping
from tests.support.fits import TINY
from tests.support.servers import HOST, free_ports
from tests.support.stores import PATIENCE, until
from tests.support.workers import Worker

pytestmark = pytest.mark.needs_servers


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """The URL of a Redis whose self-signed certificate is for its address, and the option that trusts it."""
    folder = tmp_path_factory.mktemp("tls")
    (port,) = free_ports(1)
    signing = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test -addext"
    subprocess.run(["openssl", *signing.split(), f"subjectAltName=IP:{HOST}"], cwd=folder, check=True)
    options = f"--bind {HOST} --port 0 --tls-port {port} --requirepass hidden --logfile log"
    options += " --tls-cert-file certificate --tls-key-file key --tls-auth-clients no"
    log = folder / "log"
    with subprocess.Popen([find_redis(), *options.split()], cwd=folder) as server:
        try:
            until(lambda: server.poll() is not None or log.exists() and "Ready to" in log.read_text())
            if server.poll() is not None:
                pytest.skip("this Redis was built without TLS")
            yield f"rediss://:hidden@{HOST}:{port}/0", f"?ssl_ca_certs={folder}/certificate"
        finally:
            server.kill()


def test_status_checks_the_certificate_and_the_name(broker):
    url, trusting = broker
    assert ping(url + trusting) == ping(url + "?ssl_cert_reqs=none")
    with pytest.raises(StoreError, match="cannot be trusted .self.signed.*ssl_ca_certs"):
        ping(url)
    with pytest.raises(StoreError, match="cannot be trusted .Hostname mismatch"):
        ping(url.replace(HOST, "localhost") + trusting)
    with pytest.raises(StoreError, match="refuses the password"):
        ping(url.replace("hidden", "wrong") + trusting)


def test_a_worker_uses_only_a_broker_that_it_trusts(store, broker, tmp_path):
    url, trusting = broker
    fit = store.lab.fit("data", **TINY)
    with Worker(store.worker_url, url, tmp_path / "log", processes=1) as worker:
        until(lambda: "cannot be trusted" in worker.log.read_text() or fit.state != "queued")
        assert fit.state == "queued" and "hidden" not in worker.log.read_text()
    with Worker(store.worker_url, url + trusting, tmp_path / "log", processes=1):
        assert fit.wait(PATIENCE).state == "done"
