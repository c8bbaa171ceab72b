"""A result's timeline is true to the result, and needs no knowledge of the drill."""

import re
from pathlib import Path

import pytest

from seawall.drill import Outcome, Scenario, drill
from tests.audit.resources import att, mapping, queue, ref, resource
from tests.conformance.generator import System
from tests.drill_command.systems import (
    BARE_QUEUE,
    DAY,
    FUNCTION,
    SAFE_QUEUE,
    STREAM,
    changed,
    depth_alarm,
    scheduled,
    without,
    written,
)
from tests.drill_command.test_callers import failover_pair
from tests.drill_command.whole_systems import SAM, SHOP, TWO_ZONES, event
from tests.testing.templates import Template

EXAMPLES = Path(__file__).parents[2] / "examples"
PRIVATE = re.compile(
    r"[\ue000-\uf8ff\U000f0000-\U0010ffff]|DrillFault|errorMessage|stand-in|trial|hunter2"
    r"|\$\{AWS::(AccountId|Region)|[0-9a-f]{8}-[0-9a-f]{4}-"
)
LONGEST = 25


def result_of(folder, resources, scenario, **options):
    report = drill([written(folder, resources, Transform=SAM)], **options)
    return next(result for result in report.results if result.scenario == scenario)


def sentences(result):
    return [
        (round(entry.at), round(entry.until), f"{entry.source} {entry.text}")
        for entry in result.timeline
    ]


def check(report):
    """What holds of every timeline."""
    for result in report.results:
        timeline = result.timeline
        times = {}
        for entry in timeline:
            times.setdefault(entry.kind, []).append(entry.at)
            assert 0 <= entry.at <= entry.until
            assert entry.text[0].islower()
        words = [result.reason, *(notice.subscriber for notice in result.notices)]
        words += [f"{entry.source} {entry.text}" for entry in timeline]
        assert not PRIVATE.search("\n".join(words))
        assert [entry.at for entry in timeline] == sorted(entry.at for entry in timeline)
        assert len(timeline) <= LONGEST
        assert times.get("told", [None])[0] == result.told_after_seconds
        if result.outcome is Outcome.UNTESTED or not timeline:
            assert "end" not in times
        elif result.ended_after_seconds is not None:
            assert times["end"] == [result.ended_after_seconds]
        elif result.outcome is not Outcome.DELIVERED:
            assert times["end"] == [0]
        is_in_outage = result.scenario is Scenario.OUTAGE or "down" in times
        if timeline and is_in_outage and not result.is_cut_off:
            [down], [back] = times["down"], times["up"]
            assert down == 0 < back


@pytest.mark.parametrize("seed", range(30))
def test_the_timelines_of_any_system_agree_with_its_results(tmp_path, seed):
    resources = System(Template(tmp_path), seed).app.body["Resources"]
    path = written(tmp_path, resources)

    report = drill([path], region="us-east-1")

    assert any(result.timeline for result in report.results)
    check(report)
    check(drill([path], region="us-east-1", down="region:us-east-1"))


@pytest.mark.parametrize(
    ("system", "down"),
    [
        *((SHOP, down) for down in (None, "Orders", "Jobs", "Api", "pay.example.com")),
        *((TWO_ZONES, down) for down in (None, "Db", "zone:a", "zone:b", "region:us-east-1")),
    ],
)
def test_so_do_those_of_whatever_is_down(tmp_path, system, down):
    report = drill([written(tmp_path, system, Transform=SAM)], down=down)

    check(report)
    assert all(result.timeline for result in report.results if result.path and result.is_bad)


@pytest.mark.parametrize("name", ["shop.yaml", "payments.yaml"])
def test_so_do_those_of_the_examples(name):
    check(drill([EXAMPLES / name]))


def test_a_dead_letter_is_told_from_the_outage_to_the_notice(tmp_path):
    redrive = {"deadLetterTargetArn": att("Dlq"), "maxReceiveCount": 2}
    system = changed(SAFE_QUEUE, "Queue", RedrivePolicy=redrive, VisibilityTimeout=60)

    assert sentences(result_of(tmp_path, system, "outage")) == [
        (0, 0, "Function went down"),
        (0, 0, "The drill sent one piece of work"),
        (0, 60, "Function failed"),
        (120, 120, "Queue moved a message to its DLQ after 2 receives"),
        (120, 120, "The work was kept in Dlq"),
        (1020, 1020, "Alarm went into ALARM, and notified ops@example.com"),
        (1800, 1800, "Function came back"),
    ]


@pytest.mark.parametrize(("system", "days"), [(BARE_QUEUE, 4), (STREAM, 1)])
def test_failures_last_for_as_long_as_the_retries_that_were_skipped(tmp_path, system, days):
    system = system | {"Queue": queue(VisibilityTimeout=30)}
    result = result_of(tmp_path, system, "poison")

    [failed] = [entry for entry in result.timeline if entry.text == "failed"]
    assert failed.until == pytest.approx(days * DAY, abs=120)


def test_requests_fail_until_the_recovery_although_the_drill_stops_at_the_notice(tmp_path):
    report = drill([written(tmp_path, SHOP, Transform=SAM)], down="Orders")

    [result] = [result for result in report.results if result.outcome is Outcome.REFUSED]
    assert result.told_after_seconds < 1800
    assert (0, 1800, "Lookup failed") in sentences(result)
    assert sentences(result)[0] == (0, 0, "Orders went down")
    assert sentences(result)[-1] == (1800, 1800, "Orders came back")


def test_a_schedule_that_keeps_failing_shows_the_notice_that_its_result_has(tmp_path):
    waits = {"Period": 3600, "EvaluationPeriods": 3, "TreatMissingData": "notBreaching"}
    system = changed(scheduled("rate(1 hour)"), "Alarm", **waits)
    report = drill([written(tmp_path, system)])

    assert any("only if the runs keep failing" in result.reason for result in report.results)
    check(report)


@pytest.mark.parametrize(
    ("topic", "name"),
    [
        ({"Fn::ImportValue": "Pager"}, "sns:${import Pager}"),
        ({"Fn::Sub": "arn:aws:sns:${AWS::Region}:${AWS::AccountId}:pager"}, "sns:pager"),
        ("arn:aws:sns:us-east-1:111122223333:pager", "arn:aws:sns:us-east-1:111122223333:pager"),
    ],
)
def test_a_topic_from_elsewhere_has_one_name_and_no_invented_arn(tmp_path, topic, name):
    system = changed(without(SAFE_QUEUE, "Topic"), "Alarm", AlarmActions=[topic])

    result = result_of(tmp_path, system, "poison")

    assert [notice.subscriber for notice in result.notices] == [name]
    assert sentences(result)[-1][2] == f"Alarm went into ALARM, and notified {name}"


def test_a_webhook_goes_by_its_host(tmp_path):
    hook = {"Protocol": "https", "Endpoint": "https://bob:hunter2@pager.example/hunter2"}
    system = SAFE_QUEUE | {"Topic": resource("SNS::Topic", Subscription=[hook])}

    result = result_of(tmp_path, system, "poison")

    assert sentences(result)[-1][2] == "Alarm went into ALARM, and notified pager.example"


def test_an_alarm_that_tells_nobody_says_why(tmp_path):
    result = result_of(tmp_path, changed(SAFE_QUEUE, "Alarm", AlarmActions=[]), "poison")

    said = "Alarm went into ALARM, but tells nobody: it has no enabled AlarmActions"
    assert sentences(result)[-1][2] == said


def test_many_alarms_share_a_line(tmp_path):
    alarms = {f"Alarm{number}": depth_alarm(AlarmActions=[ref("Topic")]) for number in range(40)}

    report = drill([written(tmp_path, without(SAFE_QUEUE, "Alarm") | alarms)])

    check(report)
    assert sentences(report.results[-1])[-1][2].endswith("and 32 others also went into ALARM")


def test_a_backlog_ends_when_it_is_cleared(tmp_path):
    result = result_of(tmp_path, BARE_QUEUE, "outage", rate={"Queue": 50})

    assert result.timeline[-1].at == result.ended_after_seconds > 1800
    assert sentences(result)[-1][2] == "The backlog was cleared"


def test_a_snapshot_of_a_cdk_stack_is_told_without_its_hashes(tmp_path):
    jobs = {f"{name}4A7E3555": queue() for name in ("Jobs", "Mail", "Spare")}
    reader = {"ReaderF09A4E0A68F314E9": mapping("Jobs4A7E3555")}

    result = result_of(tmp_path, FUNCTION | jobs | reader, "poison")

    assert result.reason.startswith("It expired in Jobs, which")
    assert "Jobs let a message expire after 4d" in [line[2] for line in sentences(result)]


@pytest.mark.parametrize("threshold", [2, 1000])
def test_runs_that_are_failed_only_to_try_the_alarms_lengthen_no_outage(tmp_path, threshold):
    waits = {"Period": 3600, "EvaluationPeriods": 3, "Threshold": threshold}
    system = changed(scheduled("rate(1 hour)"), "Alarm", **waits, TreatMissingData="notBreaching")

    outage, poison = (result_of(tmp_path, system, name) for name in ("outage", "poison"))

    assert (1800, 1800, "Function came back") in sentences(outage)
    assert not any(entry.kind == "down" for entry in poison.timeline)
    is_explained = any("every run failed" in entry.text for entry in outage.timeline)
    assert is_explained == bool(outage.notices) == (threshold == 2)


def scheduled_workflow(**settings):
    task = {"Type": "Task", "Resource": att("Function"), "End": True, **settings}
    flow = resource(
        "Serverless::StateMachine",
        Definition={"StartAt": "Work", "States": {"Work": task, "Stop": {"Type": "Fail"}}},
        Policies=[{"LambdaInvokePolicy": {"FunctionName": ref("Function")}}],
        Events={"Run": event("Schedule", Schedule="rate(5 minutes)")},
    )
    return FUNCTION | {"Flow": flow}


def test_no_failure_outlasts_an_outage_in_which_many_runs_are_retried(tmp_path):
    report = drill([written(tmp_path, scheduled_workflow(), Transform=SAM)], outage="3h")

    [retried] = [result for result in report.results if "until Flow took it" in result.reason]
    [failed] = [entry for entry in retried.timeline if entry.kind == "failure"]
    assert 2 * 3600 < failed.until <= 3 * 3600
    assert sentences(retried)[1][2] == "The drill sent one piece of work, and let the schedule run"


def test_a_name_that_moves_back_and_forth_has_one_line_for_each_way(tmp_path):
    probe = {"Type": "HTTP", "FullyQualifiedDomainName": "shop.example.com"}
    system = changed(failover_pair(HealthCheckId=ref("Check")), "Check", HealthCheckConfig=probe)

    report = drill([written(tmp_path, system)], outage="2h")

    check(report)
    moves = [entry for result in report.results for entry in result.timeline]
    assert any(entry.source == "Route 53" and entry.until > entry.at for entry in moves)


def test_a_fail_state_that_names_no_error_leaves_no_empty_brackets(tmp_path):
    catch = [{"ErrorEquals": ["States.ALL"], "Next": "Stop"}]
    report = drill([written(tmp_path, scheduled_workflow(Catch=catch), Transform=SAM)])

    texts = [entry.text for result in report.results for entry in result.timeline]
    assert "ended an execution as FAILED" in texts
