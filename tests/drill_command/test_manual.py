"""The manual shows what the drill really prints and takes, and its workflow works."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

from seawall.cli import output
from tests.app import ROOT
from tests.cli.command import as_json, seawall

SHOP = (ROOT / "examples/shop.yaml").read_text(encoding="utf-8")
SHOP_WITHOUT_ALARM = SHOP.partition("  DeadLetters:")[0]
# What GitHub runs a step with, by its `shell`.
SHELLS = {None: ["bash", "-e"], "bash": ["bash", "-eo", "pipefail"]}


@pytest.fixture(autouse=True)
def terminal_in_the_repository(monkeypatch):
    monkeypatch.setattr(output.shutil, "get_terminal_size", lambda: os.terminal_size((100, 24)))
    monkeypatch.chdir(ROOT)


@pytest.fixture
def old_and_new(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, template in (("old", SHOP), ("new", SHOP_WITHOUT_ALARM)):
        Path(folder).mkdir()
        Path(folder, "shop.yaml").write_text(template, encoding="utf-8")


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def block(page, language):
    """The first block of code in this language."""
    return re.search(f"(?s)```{language}\n(.*?)```", text_of(page))[1]


def assert_console_is_true(page):
    """A line of three dots stands for lines that the page leaves out."""
    command, _, shown = block(page, "console").partition("\n")
    pattern = ".*".join(map(re.escape, shown.split("...\n")))
    printed = seawall(command.removeprefix("$ seawall ")).stdout
    assert re.fullmatch(pattern, printed, re.DOTALL), printed


def test_the_commands_page_shows_what_is_printed():
    assert_console_is_true("docs/drill-command.md")


def test_the_page_on_outages_shows_what_is_printed():
    assert_console_is_true("docs/outages.md")


def test_the_comparison_shows_what_is_printed(old_and_new):
    assert_console_is_true("docs/pull-requests.md")


def test_the_page_on_load_shows_what_is_printed():
    assert_console_is_true("docs/load.md")


def test_the_page_on_deploys_shows_what_is_printed(old_and_new):
    renamed = re.sub(r"\bOrders\b", "NewOrders", SHOP)
    Path("new/shop.yaml").write_text(renamed, encoding="utf-8")
    assert_console_is_true("docs/releases.md")


def test_the_readme_shows_the_table():
    assert (
        f"\n\n{block('README.md', 'text')}\n" in seawall("drill examples/shop.yaml --table").stdout
    )


def test_the_readmes_commands_lead_from_a_drill_to_a_fix_to_a_gate(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=lambda *_: ["cdk.out"])
    monkeypatch.chdir(tmp_path)
    shutil.copy(*re.findall(r"^cp (\S+) (\S+)", text_of("README.md"), re.MULTILINE)[0])

    commands = re.findall(r"^seawall ([^#>\n]+)", text_of("README.md"), re.MULTILINE)
    drilled, fixed, gated, *others = map(seawall, commands)

    assert [ran.exit_code for ran in (drilled, fixed, gated)] == [1, 0, 0]
    assert "Worst findings" in drilled.stdout
    assert all(ran.exit_code < 2 and " in 1 template" in ran.stdout for ran in others)


def test_the_python_example_prints_each_finding(capsys):
    exec(block("docs/drill-command.md", "python"), {})

    assert "In an outage of 2h: lost, nobody told." in capsys.readouterr().out


def test_every_option_is_in_a_table():
    flags = set(re.findall(r"--[a-z-]+", seawall("drill --help").stdout)) - {"--help"}
    pages = text_of("docs/drill-command.md") + text_of("docs/audit.md")
    first_cells = re.findall(r"^\| (`--.*?) \|", pages, re.MULTILINE)

    assert set(re.findall(r"--[a-z-]+", " ".join(first_cells))) == flags


def test_every_json_key_is_described(old_and_new):
    report = as_json("drill new --against old")
    keys = [*report, *report["results"][0], *report["findings"][0], *report["changes"][0]]

    assert [key for key in keys if f"`{key}`" not in text_of("docs/json.md")] == []


def commit(repository, template):
    (repository / "shop.yaml").write_text(template, encoding="utf-8")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Edit"]):
        subprocess.run([*git, *arguments], cwd=repository, check=True, capture_output=True)


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("bash")), reason="needs git and bash")
@pytest.mark.parametrize(
    ("template", "status", "comment"),
    [
        (SHOP_WITHOUT_ALARM, 1, "since alarm DeadLetters was removed"),
        (f"# A comment\n{SHOP}", 0, "No new findings"),
    ],
    ids=["worse", "harmless"],
)
def test_the_workflow_comments_and_fails_with_the_drill(tmp_path, template, status, comment):
    repository, runner = tmp_path / "repository", tmp_path / "runner"
    repository.mkdir()
    runner.mkdir()
    commit(repository, SHOP)
    commit(repository, template)
    (runner / "gh").write_text('#!/bin/bash\ncat "${@: -1}"\n')
    (runner / "gh").chmod(0o755)
    job = yaml.safe_load(block("docs/pull-requests.md", "yaml"))["jobs"]["drill"]
    steps = {step.get("name"): step for step in job["steps"]}
    environment = job["env"] | {
        "PATH": os.pathsep.join([str(runner), sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "RUNNER_TEMP": str(runner),
        "GITHUB_STEP_SUMMARY": str(runner / "summary"),
    }

    def run(name):
        command = [*SHELLS[steps[name].get("shell")], "-c", steps[name]["run"]]
        return subprocess.run(
            command, cwd=repository, env=environment, capture_output=True, check=False
        )

    assert run("Check out the base").returncode == 0
    assert run("Drill").returncode == status
    assert comment in run("Comment").stdout.decode()
    assert comment in (runner / "summary").read_text(encoding="utf-8")
