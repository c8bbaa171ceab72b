import os
import subprocess
import sys

import pytest
from filelock import FileLock

from tests.app import ROOT, VARIANTS

pytest_plugins = ["tests.overheads"]

# One worker starts here, and the other takes over what is left from the far end. So one of them
# warms CDK up, and no long test is left until last.
FIRST = ("stacks", "constructs", "conformance", "drills", "smoke", "drill_command", "testing")

# Nothing here may reach AWS, whatever the developer's shell holds.
for name in [name for name in os.environ if name.startswith(("AWS_", "CDK_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    CDK_DISABLE_CLI_TELEMETRY="true",
    JSII_SILENCE_WARNING_END_OF_LIFE_NODE_VERSION="20",
)


def pytest_collection_modifyitems(items):
    def place(item):
        folder = item.path.parent.name
        return FIRST.index(folder) if folder in FIRST else len(FIRST)

    items.sort(key=place)


@pytest.fixture(scope="session")
def assemblies(tmp_path_factory):
    """Gives the cloud assembly of a variant in tests/app.py, synthesized once for all workers."""
    is_worker = "PYTEST_XDIST_WORKER" in os.environ
    shared = tmp_path_factory.getbasetemp().parent if is_worker else tmp_path_factory.getbasetemp()

    def assembly(variant):
        with FileLock(shared / "assemblies.lock"):
            if not (shared / f"{variant}.done").exists():
                # The whole suite needs every variant, and they are far cheaper together.
                synthesize(shared, VARIANTS if is_worker else [variant])
        return shared / f"{variant}.out"

    return assembly


def synthesize(folder, variants):
    command = [sys.executable, "-m", "tests.synthesize", folder, *variants]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    for variant in variants:
        (folder / f"{variant}.done").touch()


@pytest.fixture(scope="session")
def copy_folder(tmp_path_factory):
    """For edited copies of the sandbox. Drills unpack and compile an asset once for each path."""
    return tmp_path_factory.mktemp("copy")
