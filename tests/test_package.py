"""The wheel, as someone outside the checkout gets it."""

import os
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tests.app import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built and unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [find_uv_bin(), "build", "--wheel", "--quiet", "--python", sys.executable]
    subprocess.run([*build, "--out-dir", folder, ROOT], check=True)
    [built] = folder.glob("*.whl")
    with zipfile.ZipFile(built) as archive:
        archive.extractall(folder / "site")
    [distribution] = metadata.distributions(path=[str(folder / "site")])
    return distribution


def installed_with(distribution, extra=""):
    """What pip would install, by name, read from the metadata of this environment."""
    found = {canonicalize_name(distribution.name): distribution}
    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or needed.marker.evaluate({"extra": extra}):
            itself = needed.name == distribution.name
            dependency = distribution if itself else metadata.distribution(needed.name)
            for each in needed.extras or {""}:
                found |= installed_with(dependency, each)
    return found


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    """Runs Python where it finds the base install and pytest, and nothing else."""
    site = tmp_path_factory.mktemp("site")
    present = installed_with(wheel) | installed_with(metadata.distribution("pytest"))
    for distribution in present.values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(distribution.locate_file(top))

    def run(*arguments, cwd=site):
        env = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)

    return run


def test_it_holds_the_package_with_its_data_and_nothing_else(wheel):
    held = {Path(file) for file in wheel.files if not file.parts[0].endswith(".dist-info")}

    sources = (path.relative_to(ROOT) for path in (ROOT / "seawall").rglob("*") if path.is_file())
    assert held == {p for p in sources if "__pycache__" not in p.parts and p.name[0] != "."}
    others = {path for path in held if path.parent.name not in ("advice", "page")}
    assert {path.name for path in others if path.suffix != ".py"} == {
        "boot.sh",
        "policy_templates.yaml",
        "py.typed",
        "runtime-pins.txt",
        "types.yaml",
        "wording.yaml",
    }
    assert "Apache License" in wheel.read_text("licenses/LICENSE")


def test_the_base_install_is_what_a_lambda_needs(wheel, python):
    assert not installed_with(wheel).keys() & {"aws-cdk-lib", "moto", "pydantic", "pytest", "typer"}

    result = python("-c", "from seawall.runtime import *; import seawall; print(seawall.__file__)")

    assert result.returncode == 0, result.stderr
    assert Path(result.stdout.strip()).samefile(wheel.locate_file("seawall/__init__.py"))


@pytest.mark.parametrize(
    ("extra", "brings", "leaves_out"),
    [
        ("cli", {"typer"}, {"aws-cdk-lib", "moto", "pygraphviz"}),
        ("html", {"jinja2", "pygraphviz", "typer"}, {"moto", "pytest"}),
        ("cdk", {"aws-cdk-lib", "typer", "uv"}, {"moto"}),
        ("testing", {"moto", "pygraphviz", "pytest"}, {"aws-cdk-lib"}),
        ("all", {"aws-cdk-lib", "moto", "typer"}, {"mypy"}),
    ],
)
def test_an_extra_brings_its_own_part(wheel, extra, brings, leaves_out):
    assert installed_with(wheel, extra).keys() & (brings | leaves_out) == brings


@pytest.mark.parametrize(
    ("code", "extra"),
    [
        ("import seawall.constructs", "cdk"),
        ("import seawall.audit", "cli"),
        ("import seawall.drill", "cli"),
        ("from seawall.testing import Drill", "testing"),
        (
            "from importlib.metadata import entry_points;"
            "entry_points(group='console_scripts')['seawall'].load()()",
            "cli",
        ),
    ],
    ids=["constructs", "audit", "drill", "testing", "command"],
)
def test_a_missing_extra_gets_one_line(python, code, extra):
    result = python("-c", code)

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert f'pip install "seawall[{extra}] @ ' in line


def test_without_extras_pytest_runs_all_but_the_tests_that_need_one(python, tmp_path):
    (tmp_path / "test_plain.py").write_text("def test_plain(): pass\ndef test_drill(drill): pass")
    (tmp_path / "test_stack.py").write_text("from seawall.constructs import Alerts")

    result = python("-m", "pytest", "-q", "--continue-on-collection-errors", cwd=tmp_path)

    assert "1 passed, 2 errors" in result.stdout
    assert 'needs its "testing" extra' in result.stdout
    assert 'needs its "cdk" extra' in result.stdout
    assert "extras.py" not in result.stdout
