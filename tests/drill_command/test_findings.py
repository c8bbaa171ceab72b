"""The drill's findings: one for each cause and place, the worst first, and accepted in one way."""

import json

import pytest

from seawall.audit import audit
from seawall.drill import drill
from tests.audit.resources import (
    att,
    expiring_pair,
    mapping,
    queue,
    resource,
    sub,
)
from tests.cli.command import as_json, seawall
from tests.drill_command.systems import (
    BARE_QUEUE,
    FUNCTION,
    SAFE_QUEUE,
    STREAM,
    SUBSCRIBED,
    WRONG_LAYER,
    accepting,
    changed,
    permission,
    rules,
    scheduled,
    without,
    written,
)

OTHER_TEAMS_QUEUE = FUNCTION | {
    "Mapping": mapping(EventSourceArn="arn:aws:sqs:us-east-1:111111111111:theirs")
}


def test_many_results_with_one_cause_are_one_finding(drilled):
    others = {name + "2": SUBSCRIBED[name] for name in ("News", "Subscription")}
    system = changed(SUBSCRIBED | others, "Subscription2", TopicArn={"Ref": "News2"})

    drill = drilled(system)

    [finding] = drill.report["findings"]
    assert sum(not row["passed"] for row in drill.results) == 4
    assert (finding["rule"], finding["resource"]) == ("async-failures-dropped", "Function")
    assert finding["affects"] == ["News → Function", "News2 → Function"]
    assert finding["happened"].startswith("In an outage of 30m: lost, nobody told.")


def test_each_result_goes_under_the_finding_on_its_own_source(drilled):
    findings = drilled(WRONG_LAYER).report["findings"]

    shown = [(found["key"], found["affects"]) for found in findings if found["affects"]]
    assert shown == [
        ("dlq-wrong-layer[ReadsOrders]", ["Orders → Function"]),
        ("dlq-wrong-layer[ReadsRefunds]", ["Refunds → Function"]),
    ]


def test_the_audits_findings_are_among_them_under_the_same_ids(tmp_path):
    path = written(tmp_path, STREAM | expiring_pair())

    def found(command):
        keys = ("rule", "severity", "file", "line", "resource", "about", "message", "fix")
        return {tuple(map(row.get, keys)) for row in as_json(f"{command} {path}")["findings"]}

    assert {row[0] for row in found("audit")} >= {"dlq-expires-early", "stream-blocks-shard"}
    assert found("drill") == found("audit")


def test_a_silent_loss_comes_first_and_an_unknown_last(drilled):
    unwatched = without(SAFE_QUEUE, "Alarm", "Topic")
    system = {"Theirs": OTHER_TEAMS_QUEUE["Mapping"]} | unwatched | expiring_pair("Old")

    drill = drilled(system | {"Bare": queue(), "Reader": mapping("Bare")})

    places = [(found["rule"], found["resource"]) for found in drill.report["findings"]]
    assert places[:4] == [
        ("queue-has-no-dlq", "Bare"),
        ("dlq-expires-early", "OldDlq"),
        ("dlq-has-no-alarm", "Dlq"),
        ("dlq-has-no-alarm", "OldDlq"),
    ]
    assert {found["severity"] for found in drill.report["findings"][4:]} == {"unknown"}


def test_a_finding_is_accepted_by_its_rule_in_both_commands(drilled, tmp_path):
    drill = drilled(accepting(BARE_QUEUE, "Queue", "queue-has-no-dlq", "Stale after a minute."))

    assert (drill.status, rules(drill), drill["poison"]["outcome"]) == (0, [], "lost")
    assert drill["poison"]["accepted_because"] == "Stale after a minute."
    assert seawall(f"audit {tmp_path} --fail-on warning").exit_code == 0


def test_one_of_a_rules_findings_on_a_resource_is_accepted_alone(drilled, tmp_path):
    system = accepting(WRONG_LAYER, "Function", "dlq-wrong-layer[ReadsOrders]", "Only hints.")

    drill = drilled(system, "--exclude-rule queue-has-no-dlq")

    assert [found["affects"] for found in drill.report["findings"]] == [["Refunds → Function"]]
    assert "error: dlq-wrong-layer[ReadsRefunds]\n" in seawall(f"drill {tmp_path}").stdout


def test_a_scenario_cannot_be_accepted_whole(drilled):
    drill = drilled(accepting(BARE_QUEUE, "Queue", "drill-poison", "Any loss is fine."))

    assert (drill.status, rules(drill)) == (2, ["queue-has-no-dlq"])
    assert "Use the rule that the finding shows" in drill.report["problems"][0]["message"]


@pytest.mark.parametrize(
    ("system", "statuses"),
    [(OTHER_TEAMS_QUEUE, [0, 0, 1]), (BARE_QUEUE, [0, 1, 1]), (WRONG_LAYER, [1, 1, 1])],
)
def test_fail_on_sets_the_least_severity_that_fails(drilled, system, statuses):
    drills = [drilled(system, f"--fail-on {level}") for level in ("error", "warning", "unknown")]

    assert [drill.status for drill in drills] == statuses
    assert [drill.report["passed"] for drill in drills] == [not status for status in statuses]
    assert drilled(system).status == statuses[1]


def test_a_result_that_was_not_played_neither_passes_nor_fails(drilled):
    drill = drilled(OTHER_TEAMS_QUEUE)

    assert [row["passed"] for row in drill.results] == [None] * 3
    [doubt] = [found for found in drill.report["findings"] if found["affects"]]
    assert doubt["severity"] == "unknown"


def test_an_excluded_rule_gives_no_vaguer_finding_in_its_place(drilled):
    drill = drilled(BARE_QUEUE, "--exclude-rule queue-has-no-dlq")

    assert (drill.status, rules(drill)) == (0, [])


def test_an_excluded_folder_is_not_drilled(tmp_path):
    (tmp_path / "examples").mkdir()
    written(tmp_path, SAFE_QUEUE)
    written(tmp_path / "examples", BARE_QUEUE)

    assert seawall(f"drill {tmp_path}").exit_code == 1
    assert seawall(f"drill {tmp_path} --exclude examples").exit_code == 0


def test_a_baseline_lets_old_findings_pass_and_fails_a_new_one(drilled, tmp_path):
    option = f"--baseline {tmp_path}/baseline"

    assert drilled(BARE_QUEUE, f"{option} --update-baseline").status == 0
    drill = drilled(BARE_QUEUE | {"Bare": queue(), "Reader": mapping("Bare")}, option)

    assert [found["resource"] for found in drill.report["findings"]] == ["Bare"]
    assert [found["resource"] for found in drill.report["baselined"]] == ["Queue"]
    assert drill.status == 1


def test_the_audit_keeps_the_drills_entries_in_a_shared_baseline(tmp_path):
    path, baseline = written(tmp_path, scheduled("rate(1 day)")), tmp_path / "baseline"

    for command in ("drill", "audit"):
        seawall(f"{command} {path} --baseline {baseline} --update-baseline")

    kept = [entry["rule"] for entry in json.loads(baseline.read_text())["findings"]]
    assert kept == ["failed-run-not-repeated"]


def test_sarif_has_the_audits_fingerprint_and_what_happened(tmp_path):
    path = written(tmp_path, BARE_QUEUE)

    [audited], [drilled] = (
        json.loads(seawall(f"{command} {path} --format SARIF").stdout)["runs"][0]["results"]
        for command in ("audit", "drill")
    )

    assert drilled["partialFingerprints"] == audited["partialFingerprints"]
    assert "With a poison message: lost" in drilled["message"]["text"]


@pytest.mark.parametrize(
    ("system", "found"),
    [
        (scheduled("rate(15 minutes)"), []),
        (scheduled("cron(0/15 8-17 ? * MON-FRI *)"), []),
        (scheduled("cron(0 3 * * ? *)"), ["failed-run-not-repeated"]),
        (without(scheduled("rate(15 minutes)"), "Alarm"), ["async-failures-dropped"]),
    ],
)
def test_a_failed_run_passes_if_it_is_heard_and_soon_repeated(drilled, system, found):
    drill = drilled(system)

    assert (rules(drill), drill.status) == (found, int(bool(found)))


@pytest.mark.parametrize(("every", "adds_queue"), [("1 hour", False), ("1 day", True)])
def test_a_silent_schedule_needs_a_queue_only_if_it_is_rare(drilled, every, adds_queue):
    [finding] = drilled(without(scheduled(f"rate({every})"), "Alarm")).report["findings"]

    assert "Add the alarm" in finding["fix"]
    assert ("Add a queue" in finding["fix"]) == adds_queue


def test_a_long_outage_that_tells_nobody_fails(drilled):
    patient = changed(SAFE_QUEUE, "Queue", VisibilityTimeout=43200)
    patient["Queue"]["Properties"]["RedrivePolicy"] = {
        "deadLetterTargetArn": att("Dlq"),
        "maxReceiveCount": 3,
    }

    def outage(options):
        return drilled(patient, f"--outage 20h {options}")["outage"]

    assert (outage("")["outcome"], outage("")["passed"]) == ("delivered", False)
    assert outage("--told-within 2d")["passed"]


def test_being_told_too_late_fails(drilled):
    drill = drilled(SAFE_QUEUE, "--told-within 1m")

    assert (drill.status, rules(drill)) == (1, ["told-too-late"])
    assert "ApproximateAgeOfOldestMessage" in drill.report["findings"][0]["fix"]


def test_copies_of_logs_are_counted_and_give_no_finding(drilled, tmp_path):
    logs = {
        "Logs": resource("Logs::LogGroup"),
        "Permission": permission("logs"),
        "Copy": resource(
            "Logs::SubscriptionFilter",
            LogGroupName={"Ref": "Logs"},
            FilterPattern="",
            DestinationArn=sub("${Function.Arn}"),
        ),
    }

    drill = drilled(FUNCTION | logs)

    assert (drill.outcomes, rules(drill)) == ("delivered lost lost", [])
    assert "for 1 delivery (1 of logs)" in seawall(f"drill {tmp_path}").stdout


def test_results_that_failed_before_a_change_are_counted_as_such(tmp_path):
    old = written(tmp_path, SUBSCRIBED).rename(tmp_path / "old.json")

    ran = seawall(f"drill {written(tmp_path, SUBSCRIBED)} --against {old}")

    assert ran.exit_code == 0
    assert "2 fail as before" in ran.stdout


def test_work_that_arrives_with_nobody_told_in_time_has_no_tick(tmp_path):
    path = written(tmp_path, BARE_QUEUE)

    printed = seawall(f"drill {path} --outage 24h --table").stdout

    assert "◆ delivered after 1d" in printed


def test_the_python_functions_hide_a_secret_as_the_commands_do(tmp_path):
    endpoint = sub("arn:aws:sqs:us-east-1:111111111111:${Hook}")
    system = changed(SUBSCRIBED, "Subscription", Endpoint=endpoint, Protocol="sqs")
    declared = {"Hook": {"Type": "String", "NoEcho": True}}
    path = written(tmp_path, system, Parameters=declared)

    for command in (audit, drill):
        findings = command([path], parameters={"Hook": "hunter2"}).findings
        assert "hidden-Hook" in str(findings)
        assert "hunter2" not in str(findings)


@pytest.mark.parametrize(("count", "spelt_out"), [(2, 2), (3, 1)])
def test_three_findings_with_the_same_fix_are_printed_as_one(tmp_path, count, spelt_out):
    system = dict(FUNCTION)
    for number in range(count):
        system[f"Slow{number}"] = changed(FUNCTION, "Function", Timeout=300)["Function"]
        route = resource("ApiGatewayV2::Integration", IntegrationUri=att(f"Slow{number}"))
        system[f"Route{number}"] = route

    printed = seawall(f"drill {written(tmp_path, system)}").stdout

    assert printed.count("timeout-inversion") == spelt_out
    assert ("Slow2 (line" in printed) == (count == 3)
