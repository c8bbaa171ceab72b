import os
import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import urllib3

from servers.storefront.catalog import CONCURRENT_SCANS
from tests.runtime.servers import reply

ROOT = Path(__file__).parents[2]


def test_keep_alive_comes_from_the_environment_and_a_worker_that_honours_it(monkeypatch):
    monkeypatch.setenv("KEEP_ALIVE_SECONDS", "125")

    config = runpy.run_path(str(ROOT / "servers/storefront/gunicorn_config.py"))

    assert (config["keepalive"], config["worker_class"]) == (125, "gthread")
    assert config["threads"] > 2 * CONCURRENT_SCANS


@pytest.mark.pinned
def test_the_asset_pins_the_versions_that_are_tested():
    pinned = (ROOT / "servers/storefront/requirements.txt").read_text().splitlines()

    assert set(pinned) <= set((ROOT / "requirements.txt").read_text().splitlines())


def test_gunicorn_serves_the_catalog(serve):
    table = serve(reply(200, {"Items": [{"sku": {"S": "rope"}}]}))
    settings = {"PORT": "0", "CATALOG_TABLE": "catalog", "AWS_ENDPOINT_URL": table.url}
    command = [
        "-m",
        "gunicorn",
        "--config",
        "python:servers.storefront.gunicorn_config",
        "--workers",
        "1",
    ]
    with subprocess.Popen(
        [sys.executable, *command],
        cwd=ROOT,
        env={**os.environ, **settings},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as server:
        try:
            url = next(m[0] for line in server.stderr if (m := re.search(r"http://\S+", line)))
            with urllib3.PoolManager(timeout=20) as http:
                health = http.request("GET", f"{url}/health")
                products = http.request("GET", f"{url}/products")
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # Asked to stop, a worker may linger for 30 s.

    assert (health.status, health.headers["Connection"]) == (200, "keep-alive")
    assert products.json()["products"] == [{"sku": "rope"}]
