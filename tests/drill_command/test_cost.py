"""What a drill leaves unplayed to save time, and that leaving it out changes no result."""

import tracemalloc

import pytest

from seawall.drill import drill, player
from seawall.drill.runner import DeliveryDrills
from seawall.simulation.metrics import MetricSeries, Point
from seawall.simulation.simulators.awslambda.function import SimulatedFunction
from seawall.simulation.simulators.route53.health import SimulatedHealth
from tests.audit.resources import alarm, att, metric, ref, resource, sub, topic, when
from tests.drill_command.systems import changed, function_alarm, scheduled, written
from tests.drill_command.test_callers import failover_pair
from tests.drill_command.whole_systems import EVERY_MINUTE

SAM = {"Transform": "AWS::Serverless-2016-10-31"}
ELB = "ElasticLoadBalancingV2"


@pytest.fixture
def calls_to(monkeypatch):
    """Gives a list that gains the arguments of each call of a method."""

    def watch(owner, name):
        calls, method = [], getattr(owner, name)

        def watched(self, *arguments, **named):
            calls.append(arguments)
            return method(self, *arguments, **named)

        monkeypatch.setattr(owner, name, watched)
        return calls

    return watch


def handler(path, **properties):
    events = {"Call": {"Type": "Api", "Properties": {"Path": path, "Method": "get"}}}
    return resource("Serverless::Function", Events=events, **properties)


def played_for(calls):
    return sorted(delivery.target.id for (delivery,) in calls if delivery.target)


def test_a_guess_about_one_function_plays_only_its_route_again(drilled, calls_to):
    played = calls_to(DeliveryDrills, "results")
    system = {"Guessed": handler("/a", Timeout=ref("Seconds")), "Other": handler("/b")}

    drilled(system, **SAM, Parameters={"Seconds": {"Type": "Number"}})

    assert played_for(played) == ["Guessed", "Guessed", "Other"]


def test_a_guess_about_a_function_that_takes_other_work_plays_every_route_again(drilled, calls_to):
    played = calls_to(DeliveryDrills, "results")
    system = {"Guessed": handler("/a", Timeout=ref("Seconds")), "Other": handler("/b")}
    notices = {"Type": "SNS", "Properties": {"Topic": ref("Notices")}}
    system["Guessed"]["Properties"]["Events"]["Notices"] = notices
    system["Notices"] = resource("SNS::Topic")

    drilled(system, **SAM, Parameters={"Seconds": {"Type": "Number"}})

    assert played_for(played).count("Other") == 2


def test_a_guess_about_a_distribution_counts_for_the_routes_behind_it(drilled):
    errors = metric("AWS/CloudFront", "5xxErrorRate", DistributionId=ref("Front"), Region="Global")
    origin = {
        "Id": "api",
        "DomainName": sub("${ServerlessRestApi}.execute-api.${AWS::Region}.amazonaws.com"),
        "CustomOriginConfig": {"OriginProtocolPolicy": "https-only"},
    }
    config = {"Enabled": ref("Enabled"), "Origins": [origin]}
    system = {
        "Handler": handler("/a"),
        "Front": resource("CloudFront::Distribution", DistributionConfig=config),
        "Errors": when("IsOn", alarm(errors, **EVERY_MINUTE)),
        "Throttles": alarm(metric("AWS/Lambda", "Throttles"), **EVERY_MINUTE),
        "Topic": topic(),
    }
    switch = {"Type": "String", "AllowedValues": ["true", "false"]}
    conditions = {"IsOn": {"Fn::Equals": [ref("Enabled"), "true"]}}

    report = drilled(system, **SAM, Parameters={"Enabled": switch}, Conditions=conditions)

    behind = {result["rule"] for result in report.results if result["target"] == "Handler"}
    assert behind == {None, "result-rests-on-a-guess"}


def probed_balancer():
    """A failover pair with a second alarm, which only hours of failed probes can raise."""
    forward = {"Type": "forward", "TargetGroupArn": ref("Group")}
    name = att("Balancer", "LoadBalancerFullName")
    errors = metric("AWS/ApplicationELB", "HTTPCode_Target_5XX_Count", LoadBalancer=name)
    probe = {"Type": "HTTP", "FullyQualifiedDomainName": att("Balancer", "DNSName")}
    system = failover_pair(HealthCheckId=ref("Check")) | {
        "Balancer": resource(f"{ELB}::LoadBalancer"),
        "Group": resource(f"{ELB}::TargetGroup", Port=80, Protocol="HTTP"),
        "Listener": resource(
            f"{ELB}::Listener",
            LoadBalancerArn=ref("Balancer"),
            Port=80,
            Protocol="HTTP",
            DefaultActions=[forward],
        ),
        "Errors": alarm(errors, Statistic="Sum", Period=7200, EvaluationPeriods=1, Threshold=1500),
    }
    return changed(system, "Check", HealthCheckConfig=probe)


def test_a_longer_outage_takes_no_more_probes(drilled, calls_to):
    probes = calls_to(SimulatedHealth, "_passes")
    drilled(probed_balancer(), "--outage 2h")
    in_two_hours = len(probes)
    probes.clear()

    drilled(probed_balancer(), "--outage 6h")

    assert 0 < len(probes) == in_two_hours


def test_probes_that_are_skipped_still_count_towards_an_alarm(drilled, monkeypatch):
    skipping = drilled(probed_balancer(), "--outage 2h")
    monkeypatch.setattr(SimulatedHealth, "_is_steady", lambda *_: False)

    in_full = drilled(probed_balancer(), "--outage 2h")

    notices = [notice for result in skipping.results for notice in result["notices"]]
    assert max(notice["after_seconds"] for notice in notices if notice["alarm"] == "Errors") > 1800
    assert skipping.report == in_full.report


def failing_schedule(**settings):
    """Each run fails three times, which raises no alarm unless the settings make it."""
    return scheduled("rate(5 minutes)") | {"Alarm": function_alarm("Errors", **settings)}


def test_a_schedule_whose_failures_raise_no_alarm_is_not_played_run_by_run(drilled, calls_to):
    invocations = calls_to(SimulatedFunction, "run")

    quiet = drilled(failing_schedule(Threshold=10))

    assert quiet["outage"]["rule"] == "alarm-cannot-fire"
    assert len(invocations) < 100  # of 1,200, in two trials of 200 runs


@pytest.mark.parametrize(
    ("system", "is_told"),
    [
        (failing_schedule(Threshold=10), False),
        (failing_schedule(Threshold=1000, Period=3600), False),
        (failing_schedule(Threshold=60, Period=7200), True),
        (failing_schedule(Threshold=2, Period=300, EvaluationPeriods=40), True),
    ],
)
def test_runs_that_are_skipped_change_no_result(tmp_path, monkeypatch, system, is_told):
    def results():
        report = drill([written(tmp_path, system)])
        messages = [finding.message for finding in report.findings]
        return messages, [(result.notices, result.timeline) for result in report.results]

    skipping = results()
    monkeypatch.setattr(player, "skip_later_runs", lambda *_: None)

    assert skipping == results()
    assert any(notices for notices, _ in skipping[1]) == is_told


def test_the_copies_of_a_repeated_point_all_count_and_take_no_memory():
    series = MetricSeries([])
    series.listeners.append(lambda: None)
    series.add(0, 1)

    tracemalloc.start()
    series.repeat(Point(series, 0, 1), 10, 1000, growth=0, copies=100)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert series.periods(sum, 60, 2, at=600) == [600, 600]
    assert kept < 100 * 1000
