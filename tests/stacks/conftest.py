import subprocess
import sys

import pytest

from tests.app import ROOT, VARIANTS, templates


@pytest.fixture(autouse=True)
def _without_bytecode(monkeypatch):
    """For the apps that are built in this process, whose assets no test opens."""
    monkeypatch.setattr("seawall.constructs._bundling.bytecode.find_python", lambda: None)


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture
def stacks(assemblies, variant):
    return templates(assemblies(variant))


@pytest.fixture
def sandbox(assemblies):
    return templates(assemblies("sandbox"))


@pytest.fixture
def production(assemblies):
    return templates(assemblies("production"))


@pytest.fixture(scope="session")
def moto_server():
    """The URL of a moto account, in a process of its own."""
    with subprocess.Popen(
        [sys.executable, "-m", "tests.stacks.moto_server"],
        cwd=ROOT,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()
