"""Every variant passes the linters. cdk-nag, CDK's validation and the audit ran during synth."""

import json
import re

from seawall.audit import audit
from tests.app import ROOT, VARIANTS, resources


def test_synth_reports_nothing_not_even_a_warning(assemblies, variant):
    report = json.loads((assemblies(variant) / "validation-report.json").read_text())
    plugins = {each["pluginName"]: each["violations"] for each in report["pluginReports"]}
    assert not any(plugins.values())


def test_the_audit_finds_nothing(assemblies, variant):
    assert list(audit([assemblies(variant)]).findings) == []


def shape(path):
    declared = json.loads(path.read_text())["Resources"].values()
    return path.name.split("-")[1], *(resource["Type"] for resource in declared)


def test_cfn_lint_finds_nothing(assemblies, monkeypatch):
    from cfnlint.api import lint_by_config  # which takes a second to load

    paths = (path for name in VARIANTS for path in sorted(assemblies(name).glob("*.template.json")))
    # It takes most of a second a template, so of those that differ only by region, one will do.
    files = {shape(path): path for path in paths}.values()
    monkeypatch.chdir(ROOT)  # for .cfnlintrc.yaml
    assert lint_by_config({"templates": list(map(str, files))}) == []


def test_synth_looks_nothing_up(assemblies, variant):
    assert "missing" not in json.loads((assemblies(variant) / "manifest.json").read_text())


def test_every_alarm_notifies_and_has_a_runbook_entry(stacks):
    entries = set(re.findall(r"^### (\w+)$", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE))
    for stack in stacks.values():
        outages = resources(stack, "CloudWatch::CompositeAlarm")
        for id, alarm in (resources(stack, "CloudWatch::Alarm") | outages).items():
            if "Recovering" in id:  # only a health check reads it
                continue
            description = json.dumps(alarm["Properties"]["AlarmDescription"])
            assert alarm["Properties"].get("AlarmActions") or f'"{id}"' in json.dumps(outages)
            assert "Run `seawall " in description
            assert re.search(r"Runbook entry: (\w+)", description)[1] in entries
