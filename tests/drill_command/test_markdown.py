"""The Markdown has every finding, fits a GitHub comment, and says what it left out."""

import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from seawall.audit.findings import Finding, Severity
from seawall.cli.drill.markdown import as_markdown
from seawall.drill import Change, Direction, DrillReport, InputError, drill
from seawall.drill.run import drill_inputs
from seawall.drill.settings import Settings
from seawall.model.loaders import load
from tests.audit.resources import mapping, queue
from tests.drill_command.systems import FUNCTION, written

COMMENT = 65_536


def finding(number, text="It fails.", fix=None, severity=Severity.WARNING):
    name, fix = f"Queue{number}", fix or f"Mend {number}."
    return Finding("a-rule", severity, Path("app.yaml"), number, name, None, text, fix, name=name)


def markdown_of(findings):
    return as_markdown(DrillReport(findings=findings))


def named(markdown):
    return [int(line) for line in re.findall(r"(?m)^\d+\. \*\*.* at app\.yaml\\:(\d+)", markdown)]


def test_findings_keep_their_order_and_each_has_its_place_and_fix():
    unknown = finding(4, severity=Severity.UNKNOWN)
    markdown = markdown_of([*(finding(line, fix="The same.") for line in (9, 2, 7)), unknown])

    assert named(markdown) == [9, 2, 7, 4]
    assert markdown.count("**Fix:** The same.") == 3
    assert markdown.index("Queue7") < markdown.index("<summary>Unknown (1)")
    assert "Too long" not in markdown


def test_each_finding_is_one_item_of_the_list():
    tokens = MarkdownIt("commonmark").parse(markdown_of([finding(line) for line in range(120)]))

    assert sum(token.type == "ordered_list_open" for token in tokens) == 1
    assert sum(token.type == "list_item_open" for token in tokens) == 120


def test_explanations_give_way_first():
    markdown = markdown_of([finding(line, "Long. " * 100) for line in range(200)])

    explained = markdown.count("Long. Long. " * 49)
    assert named(markdown) == list(range(200))
    assert markdown.count("**Fix:** Mend") == 200
    assert f"comment:** the explanation of findings {explained + 1} to 200." in markdown


def test_a_finding_in_one_line_refers_to_an_earlier_one_with_its_fix():
    fixes = ["This. " * 100, "That. " * 100]
    markdown = markdown_of([finding(line, fix=fixes[line % 2]) for line in range(200)])

    assert "199. **Queue198**: warning `a-rule` at app.yaml\\:198. **Fix:** As for finding 1." in (
        markdown
    )
    assert "app.yaml\\:199. **Fix:** As for finding 2." in markdown


def test_fixes_give_way_before_any_finding_does():
    markdown = markdown_of([finding(line, fix=f"Mend {line}. " * 40) for line in range(600)])

    with_fix = markdown.count("**Fix:**")
    assert named(markdown) == list(range(600))
    assert f"the explanation and the fix of findings {with_fix + 1} to 600." in markdown


def test_of_thousands_the_worst_are_in_full_and_those_left_out_are_counted():
    markdown = markdown_of([finding(line) for line in range(5000)])

    shown = len(named(markdown))
    assert markdown.count("It fails.") == 3
    assert f"fix of findings 4 to {shown}; findings {shown + 1} to 5000." in markdown


def test_a_table_that_is_cut_says_by_how_many_rows(tmp_path):
    queues = {f"{'Long' * 10}{number}": queue() for number in range(61)}
    mappings = {f"M{name}": mapping(name) for name in queues}
    report, apps = drill_inputs(load([written(tmp_path, FUNCTION | queues | mappings)]), Settings())
    report.findings = [finding(line, "Long. " * 100) for line in range(88)]

    markdown = as_markdown(report, apps)

    rows = markdown.count("→ Function |")
    assert 0 < rows < 61
    assert f"comment:** {61 - rows} of the 61 rows of deliveries; the map" in markdown


@pytest.mark.parametrize("is_comparison", [False, True])
@settings(max_examples=12, derandomize=True, database=None, deadline=None)
@given(st.sampled_from([1, 4, 150]), st.sampled_from("a@*\x1b队"), st.sampled_from([1, 300, 7000]))
def test_it_fits_whatever_the_report_holds(is_comparison, count, character, length):
    text, lines = character * length, range(count)
    place = Path(text)
    findings = [
        Finding("a-rule", Severity.ERROR, place, line, text, None, text, text, name=text, key=text)
        for line in lines
    ]
    report = DrillReport(
        findings=findings,
        mended=findings,
        problems=[InputError(place, None, text) for _ in lines],
        changes=[Change(Direction.WORSE, (text,), (), text) for _ in lines],
        is_comparison=is_comparison,
        down=text,
    )
    report.left_out[text] = 1

    markdown = as_markdown(report)

    assert len(markdown) <= COMMENT
    assert "**Fix:**" in markdown
    assert markdown.count("<details>") == markdown.count("</details>")


@pytest.mark.parametrize(("findings", "are_all_listed"), [(1, True), (5000, False)])
def test_entry_points_share_the_room_with_the_findings(tmp_path, findings, are_all_listed):
    queues = {f"{'Long' * 40}{number}": queue() for number in range(60)}
    mappings = {f"M{name}": mapping(name) for name in queues}
    report = drill([written(tmp_path, FUNCTION | queues | mappings)], down="Function")
    report.findings = [finding(line) for line in range(findings)]

    markdown = as_markdown(report)

    listed = markdown.count("\n- Long")
    assert listed > 30
    assert (listed == 60) is are_all_listed
    assert (f"{60 - listed} of the 60 entry points" in markdown) is not are_all_listed
