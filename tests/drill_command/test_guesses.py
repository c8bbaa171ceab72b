"""A result that rests on a guess is unknown and says what settles it. Any other stands."""

import json
import re

import pytest

from seawall.audit import audit
from seawall.drill import drill
from seawall.drill.run import report_on
from seawall.drill.runner import DeliveryDrills
from seawall.drill.settings import Settings
from seawall.model.loaders import load
from tests.audit.resources import (
    alarm,
    att,
    document,
    event_rule,
    function,
    mapping,
    metric,
    queue,
    ref,
    resource,
    role,
    statement,
    sub,
    when,
)
from tests.drill_command.systems import (
    BARE_QUEUE,
    FUNCTION,
    SAFE_QUEUE,
    SUBSCRIBED,
    changed,
    without,
    written,
)
from tests.drill_command.whole_systems import EVERY_MINUTE, SAM, SHOP

GUESS = "result-rests-on-a-guess"
TEXT = {"Type": "String"}
STAGED = {
    "Parameters": {"Stage": TEXT | {"AllowedValues": ["dev", "prod"]}},
    "Conditions": {"IsProd": {"Fn::Equals": [ref("Stage"), "prod"]}},
}
ALARM_IN_PRODUCTION = SAFE_QUEUE | {"Alarm": when("IsProd", SAFE_QUEUE["Alarm"])}


@pytest.fixture
def run(tmp_path):
    def run(resources, given=None, region=None, command=drill, **sections):
        report = command(
            [written(tmp_path, resources, **sections)], parameters=given, region=region
        )
        assert report.problems == []
        return report

    return run


def rules(report):
    return [finding.rule for finding in report.findings]


def outcomes(report):
    return " ".join(result.outcome for result in report.results)


def test_only_who_is_told_is_unknown_if_the_alarm_depends_on_a_parameter(run):
    report = run(ALARM_IN_PRODUCTION, **STAGED)

    [finding] = [finding for finding in report.findings if finding.rule == GUESS]
    assert "Stage" in finding.message
    assert "--parameter Stage=VALUE" in finding.fix
    assert outcomes(report) == "delivered held held"
    assert [result.is_unknown for result in report.results] == [False, True, True]
    assert not report.fails


@pytest.mark.parametrize(("stage", "fails"), [("prod", False), ("dev", True)])
def test_the_parameter_settles_it(run, stage, fails):
    report = run(ALARM_IN_PRODUCTION, {"Stage": stage}, **STAGED)

    assert not any(result.is_unknown for result in report.results)
    assert report.fails == fails


def test_a_guess_that_changes_nothing_hides_no_failure(run):
    system = changed(BARE_QUEUE, "Queue", DelaySeconds={"Fn::If": ["IsProd", 0, 5]})

    report = run(system, **STAGED)

    assert report.results[-1].outcome == "lost"
    assert report.results[-1].fails
    assert GUESS not in rules(report)


def test_an_outcome_that_depends_on_a_number_is_untested(run):
    redrive = {"deadLetterTargetArn": att("Dlq"), "maxReceiveCount": ref("Receives")}
    system = changed(SAFE_QUEUE, "Queue", RedrivePolicy=redrive)
    declared = {"Parameters": {"Receives": {"Type": "Number"}}}

    assert outcomes(run(system, **declared)) == "delivered untested held"
    assert outcomes(run(system, {"Receives": "1000"}, **declared)) == "delivered delivered held"


def test_one_value_is_one_finding_however_many_results_rest_on_it(run):
    second = {"Other": queue("Dlq"), "Second": mapping("Other")}

    report = run(ALARM_IN_PRODUCTION | second, **STAGED)

    [finding] = [finding for finding in report.findings if finding.rule == GUESS]
    assert len(finding.affects) == 2


def test_the_region_is_asked_for_if_a_condition_tests_it(run):
    sections = {"Conditions": {"IsProd": {"Fn::Equals": [ref("AWS::Region"), "eu-west-2"]}}}

    open_region = run(ALARM_IN_PRODUCTION, **sections)

    [finding] = [finding for finding in open_region.findings if finding.rule == GUESS]
    assert finding.fix.startswith("Pass --region")
    assert not open_region.fails
    assert run(ALARM_IN_PRODUCTION, region="eu-west-1", **sections).fails


def test_a_remedy_that_is_off_by_default_is_unknown_until_the_default_is_confirmed(run):
    sections = STAGED | {"Parameters": {"Stage": TEXT | {"Default": "dev"}}}

    assert not run(ALARM_IN_PRODUCTION, **sections).fails
    assert run(ALARM_IN_PRODUCTION, {"Stage": "dev"}, **sections).fails


def test_another_teams_queue_is_an_unknown_with_a_way_forward(run):
    arn = "arn:aws:sqs:us-east-1:111111111111:theirs"

    report = run(FUNCTION | {"Mapping": mapping(EventSourceArn=arn)})

    assert outcomes(report) == "untested untested untested"
    assert report.results[0].fix.startswith(f"Pass the template that declares {arn} too")
    assert not report.fails


@pytest.mark.parametrize("kind", ["DynamoDB", "Kinesis"])
def test_an_imported_stream_is_of_its_events_type(run, kind):
    stream = {"Stream": {"Fn::ImportValue": "changes"}, "StartingPosition": "LATEST"}
    events = {"Changes": {"Type": kind, "Properties": stream}}

    report = run(
        {"Function": resource("Serverless::Function", Events=events)},
        Transform="AWS::Serverless-2016-10-31",
    )

    assert report.deliveries[0].source.name.startswith(kind.lower())
    assert outcomes(report) == "delivered delivered blocked"


@pytest.mark.parametrize(("action", "arrives"), [("ecs:RunTask", True), ("ecs:StopTask", False)])
def test_a_cluster_from_a_parameter_takes_the_task_that_the_role_may_run(run, action, arrives):
    target = {
        "Id": "only",
        "Arn": ref("Where"),
        "RoleArn": att("Role"),
        "EcsParameters": {"TaskDefinitionArn": ref("Task")},
    }
    trust = document(statement("sts:AssumeRole", service="events"))
    system = {
        "Rule": resource("Events::Rule", ScheduleExpression="rate(1 day)", Targets=[target]),
        "Task": resource("ECS::TaskDefinition"),
        "Role": role(statement(action), AssumeRolePolicyDocument=trust),
    }

    healthy = run(system, Parameters={"Where": TEXT}).results[0]

    assert (healthy.outcome == "delivered", healthy.fails) == (arrives, not arrives)


def test_a_written_region_is_wrong_only_once_the_stacks_own_is_given(run):
    redrive = {"deadLetterTargetArn": "arn:aws:sqs:eu-west-2:111111111111:dead"}
    system = changed(BARE_QUEUE, "Queue", RedrivePolicy=redrive | {"maxReceiveCount": 5})

    def is_refused(report):
        return ("dlq-cannot-receive", "error") in [(f.rule, f.severity) for f in report.findings]

    assert not is_refused(run(system))
    assert is_refused(run(system, region="us-east-1"))


def test_nothing_invented_reaches_the_sources_or_a_message(tmp_path, drilled):
    system = {"Rule": event_rule(att("Queue")), "Queue": queue()} | BARE_QUEUE
    inputs = load([written(tmp_path, system)])
    [[source]] = inputs.groups

    report_on(inputs, Settings())
    said = json.dumps(drilled(system).report, ensure_ascii=False).replace(str(tmp_path), "")

    assert not any([source.name, source.region, source.account])
    assert re.findall(r"us-east-1|\d{12}|[\ue000-\ue003]", said) == []


@pytest.mark.parametrize(("named", "arrives"), [("Function", True), ("Other", False)])
@pytest.mark.parametrize("separator", [":", ":function:"])
def test_a_permission_whose_function_is_split_out_of_an_arn_is_resolved(
    run, named, arrives, separator
):
    parts = {"Fn::Split": [separator, att(named)]}
    name = {"Fn::Join": ["", [{"Fn::Select": [6 if separator == ":" else 1, parts]}]]}
    system = changed(SUBSCRIBED, "Permission", FunctionName=name) | {"Other": function()}

    for command in (audit, drill):
        found = run(system, command=command).findings
        severities = [f.severity for f in found if f.rule == "work-cannot-arrive"]
        assert severities == ([] if arrives else ["error"])


def test_a_permission_that_cannot_be_resolved_is_unknown_in_both_commands(run):
    name = {"Fn::Select": [0, {"Fn::Split": ["-", ref("Names")]}]}
    system = changed(SUBSCRIBED, "Permission", FunctionName=name)
    system = changed(system, "Function", FunctionName="worker")

    for command in (audit, drill):
        report = run(system, command=command, Parameters={"Names": TEXT})
        assert [f.severity for f in report.findings if f.rule == "work-cannot-arrive"] == [
            "unknown"
        ]
    assert report.results[0].outcome == "untested"


@pytest.mark.parametrize("command", [audit, drill])
@pytest.mark.parametrize(
    "asked", [{"Fn::ImportValue": "/jobs/wait"}, "{{resolve:ssm:/jobs/wait}}", ref("FromSsm")]
)
def test_both_commands_take_the_value_of_an_import_or_an_ssm_parameter(run, command, asked):
    system = changed(SAFE_QUEUE, "Queue", VisibilityTimeout=asked)
    declared = {"FromSsm": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "/jobs/wait"}}

    def severities(given):
        findings = run(system, given, command=command, Parameters=declared).findings
        return [finding.severity for finding in findings if finding.rule == "visibility-too-short"]

    assert severities(None) == ["unknown"]
    assert severities({"/jobs/wait": "1"}) == ["error"]
    assert severities({"/jobs/wait": "300"}) == []


def test_a_typed_placeholder_may_still_be_empty(run):
    sections = {
        "Parameters": {"Pager": TEXT},
        "Conditions": {"Pages": {"Fn::Not": [{"Fn::Equals": [sub("${Pager}"), ""]}]}},
    }
    system = changed(SAFE_QUEUE, "Alarm", AlarmActions=[ref("Pager")])
    system["Alarm"] = when("Pages", system["Alarm"])

    assert GUESS in rules(run(system, **sections))


@pytest.mark.parametrize("scales", [True, False])
def test_a_fleet_that_starts_empty_takes_work_if_it_scales_out(run, scales):
    forward = {"Type": "forward", "TargetGroupArn": ref("Group")}
    system = {
        "Balancer": resource("ElasticLoadBalancingV2::LoadBalancer"),
        "Group": resource("ElasticLoadBalancingV2::TargetGroup", Protocol="HTTP"),
        "Listener": resource(
            "ElasticLoadBalancingV2::Listener",
            LoadBalancerArn=ref("Balancer"),
            DefaultActions=[forward],
        ),
        "Fleet": resource(
            "AutoScaling::AutoScalingGroup", MinSize=0, MaxSize=4, TargetGroupARNs=[ref("Group")]
        ),
    }
    if scales:
        system["Up"] = resource("AutoScaling::ScalingPolicy", AutoScalingGroupName=ref("Fleet"))

    assert run(system).results[0].fails != scales


def test_a_value_that_only_names_things_plays_nothing_again(run, monkeypatch):
    played = []
    results = DeliveryDrills.results
    monkeypatch.setattr(DeliveryDrills, "results", lambda *both: played.append(1) or results(*both))

    run(changed(BARE_QUEUE, "Function", FunctionName=sub("worker-${Stage}")), **STAGED)
    assert len(played) == 1
    run(ALARM_IN_PRODUCTION, **STAGED)
    assert len(played) == 3


@pytest.mark.parametrize("given", [None, {"Path": "/orders"}])
def test_sams_permission_fits_a_path_from_a_parameter(run, given):
    events = {"Get": {"Type": "Api", "Properties": {"Path": ref("Path"), "Method": "get"}}}
    system = {"Function": resource("Serverless::Function", Events=events)}

    report = run(system, given, Transform="AWS::Serverless-2016-10-31", Parameters={"Path": TEXT})

    assert report.results[0].outcome == "delivered"


def test_a_guess_about_which_function_an_alarm_watches_is_named(run):
    watched = {"Fn::If": ["IsProd", ref("Accept"), ref("Lookup")]}
    errors = metric("AWS/Lambda", "Errors", FunctionName=watched)
    system = without(SHOP, "ApiErrors") | {"Errors": alarm(errors, **EVERY_MINUTE)}

    assert GUESS in rules(run(system, **STAGED, Transform=SAM))
