"""Cut one link in a copy of the order service's assembly, and a drill fails and says why."""

import json

import pytest

from seawall.testing import DrillError
from tests.drills.edits import broken_copy, edited_copy, put, revoke, reword, rewritten_copy
from tests.drills.scenarios import (
    BOTH,
    CATALOG,
    DEATHS,
    EMPTY,
    GAP,
    HALF,
    KILLER,
    NOT_READY,
    NOTIFY,
    ONCE,
    OUTAGE,
    POISON,
    REFUSALS,
    THROTTLED,
    UNHEALTHY,
    UNREACHABLE,
    rehearse,
)

DEPTH = ("CloudWatch::Alarm", "ApproximateNumberOfMessagesVisible")
MAPPING = ("Lambda::EventSourceMapping", "")
INVOKE_CONFIG = ("Lambda::EventInvokeConfig", "")
SOURCE, DLQ = ("SQS::Queue", "maxReceiveCount"), ("SQS::Queue", "byQueue")
PRIMARY, SECONDARY = ("Route53::RecordSet", "PRIMARY"), ("Route53::RecordSet", "SECONDARY")
CALCULATED, ENDPOINT = ("Route53::HealthCheck", "CALCULATED"), ("Route53::HealthCheck", "HTTP")
ERRORS = ("CloudWatch::Alarm", '"Errors"')
FAILED_SHARE = ("CloudWatch::Alarm", "FailedShare")
TARGETS = ("ElasticLoadBalancingV2::TargetGroup", "")
NO_SUCH_TOPIC = "arn:aws:sns:us-east-1:123456789012:gone"
CLOUDWATCH = "cloudwatch.amazonaws.com"


def grant(action):
    return ("IAM::Policy", action), revoke(action)


# For each link: the resources (a type, and some text in them), the cut, and the drill's complaint.
LINKS = {
    ONCE: {
        "API's permission": (
            ("Lambda::Permission", "apigateway"),
            None,
            "apigateway.amazonaws.com may not",
        ),
        "send grant": (*grant("sqs:SendMessage"), "may not sqs:SendMessage"),
        "mapping": (MAPPING, put("Enabled", False), "mapping is disabled"),
        "consume grant": (*grant("sqs:DeleteMessage"), "cannot poll"),
        "payments grant": (*grant("lambda:InvokeFunctionUrl"), "may not lambda:InvokeFunctionUrl"),
        "success grant": (*grant("events:PutEvents"), "may not events:PutEvents"),
    },
    OUTAGE: {
        "visibility grant": (*grant("sqs:ChangeMessageVisibility"), "may not sqs:ChangeMessage"),
        "partial responses": (MAPPING, put("FunctionResponseTypes", None), "lacks ReportBatchItem"),
        "receive count": (SOURCE, put("RedrivePolicy/maxReceiveCount", 5), "maxReceiveCount"),
    },
    KILLER: {
        "redrive": (SOURCE, put("RedrivePolicy", None), "no DLQ"),
        "redrive allowance": (DLQ, put("RedriveAllowPolicy/sourceQueueArns", []), "SQS refuses"),
        "queue retention": (SOURCE, put("MessageRetentionPeriod", 10800), "retention"),
        "errors amid traffic": (ERRORS, put("Threshold", 1), "Threshold 1"),
    },
    THROTTLED: {
        "visibility": (SOURCE, put("VisibilityTimeout", 30), "VisibilityTimeout"),
    },
    DEATHS: {
        "age in seconds": (
            ("CloudWatch::Alarm", "AsyncEventAge"),
            reword("600000", "600"),
            "FailedEvents",
        ),
    },
    POISON: {
        "DLQ retention": (DLQ, put("MessageRetentionPeriod", 7200), "retention"),
        "alarm unit": (DEPTH, put("Unit", "Seconds"), "the alarm asks for Seconds"),
        "alarm dimension": (DEPTH, put("Dimensions", []), "no alarm watches"),
        "alarm metric": (DEPTH, put("MetricName", "NumberOfMessagesSentToDLQ"), "no alarm watches"),
        "alarm threshold": (DEPTH, put("Threshold", 2), "Threshold 2"),
        "alarm statistic": (DEPTH, put("Statistic", "SampleCount"), "SampleCount"),
        "alarm periods": (DEPTH, put("DatapointsToAlarm", 5), "DatapointsToAlarm 5"),
        "alarm action": (DEPTH, put("AlarmActions", None), "no enabled AlarmActions"),
        "alarm's topic": (DEPTH, put("AlarmActions", [NO_SUCH_TOPIC]), "gone is not in the"),
        "actions enabled": (DEPTH, put("ActionsEnabled", False), "no enabled AlarmActions"),
        "topic policy": (("SNS::TopicPolicy", CLOUDWATCH), revoke(CLOUDWATCH), "Publish on Alerts"),
        "key policy": (("KMS::Key", CLOUDWATCH), revoke(CLOUDWATCH), "without kms:"),
        "own key": (("SNS::Topic", "Alerts"), put("KmsMasterKeyId", "alias/aws/sns"), "aws/sns"),
        "subscription": (("SNS::Subscription", ""), None, "nobody subscribes"),
    },
    NOTIFY: {
        "retries": (INVOKE_CONFIG, put("MaximumRetryAttempts", 0), "RetriesExhausted"),
        "destination": (INVOKE_CONFIG, put("DestinationConfig/OnFailure", None), "no failure"),
    },
    UNREACHABLE: {
        "primary's check": (PRIMARY, put("HealthCheckId", None), "PRIMARY.*no check"),
        "all checks": (
            CALCULATED,
            put("HealthCheckConfig/HealthThreshold", 1),
            "HealthThreshold.: 1",
        ),
        "failback delay": (
            ("CloudWatch::Alarm", "Recovering"),
            put("Period", 60),
            "returned after only",
        ),
        "check port": (ENDPOINT, put("HealthCheckConfig/Port", 81), "PrimaryDown"),
    },
    UNHEALTHY: {
        "target health": (
            PRIMARY,
            put("AliasTarget/EvaluateTargetHealth", False),
            "Health.: False",
        ),
    },
    NOT_READY: {
        "liveness": (TARGETS, put("HealthCheckPath", "/ready"), "replace the fleet"),
    },
    EMPTY: {
        "missing data": (
            ("CloudWatch::Alarm", '"HealthyHostCount"'),
            put("TreatMissingData", "notBreaching"),
            "notBreaching",
        ),
    },
    CATALOG: {
        "5xx action": (
            ("CloudWatch::Alarm", "Target_5XX"),
            put("AlarmActions", None),
            "tells nobody",
        ),
    },
    HALF: {
        "error metric": (FAILED_SHARE, put("MetricName", "Failed"), "DNS is not at us-west-2"),
    },
    GAP: {
        "missing metrics": (
            ("Route53::HealthCheck", "FailingRequests"),
            put("HealthCheckConfig/InsufficientDataHealthStatus", "Unhealthy"),
            "nothing wrong: .*PrimaryDown",
        ),
    },
    BOTH: {
        "secondary's check": (SECONDARY, put("HealthCheckId", None), "no alarm watches"),
    },
}
CASES = [
    pytest.param(scenario, *link, id=name)
    for scenario, links in LINKS.items()
    for name, link in links.items()
]


@pytest.mark.parametrize(("scenario", "resources", "change", "complaint"), CASES)
def test_a_drill_fails_without(scenario, resources, change, complaint, assemblies, copy_folder):
    broken_copy(assemblies("sandbox"), copy_folder, *resources, change)
    with pytest.raises((AssertionError, DrillError), match=complaint):
        rehearse(scenario, copy_folder)


@pytest.mark.parametrize(
    ("scenario", "file", "pattern", "replacement", "complaint"),
    [
        (ONCE, "charge/handler.py", r"@idempotent\([^)]*\)", "", "charge is not idempotent"),
        (REFUSALS, "charge/provider.py", "{400: ", '{403: "", 400: ', "given up on"),
        (KILLER, "accept/handler.py", r'request\["customer_id"\]', '"all"', "holds up the others"),
    ],
    ids=["idempotency", "patience", "message groups"],
)
def test_a_drill_fails_without_the_handlers(
    scenario, file, pattern, replacement, complaint, assemblies, tmp_path
):
    rewritten_copy(assemblies("sandbox"), tmp_path, f"lambdas/{file}", pattern, replacement)
    with pytest.raises(AssertionError, match=complaint):
        rehearse(scenario, tmp_path)


def harmless_edits(template):
    resources = template["Resources"]
    for name, resource in list(resources.items()):
        kind, properties = resource["Type"], resource.get("Properties", {})
        if kind in ("AWS::KMS::Key", "AWS::SQS::Queue", "AWS::Lambda::Function"):
            properties["Tags"] = [{"Key": "team", "Value": "shop"}]
        elif kind == "AWS::SNS::Subscription":
            resources[f"Second{name}"] = resource | {
                "Properties": properties | {"Endpoint": "second@example.com"}
            }
        elif kind == "AWS::CloudWatch::Alarm":
            resources[f"Second{name}"] = resource | {
                "Properties": properties | {"AlarmName": f"second {name}", "OKActions": []}
            }
    text = json.dumps(template)
    for number, name in enumerate(resources):
        text = text.replace(f'"{name}"', f'"Renamed{number}"')
    template |= json.loads(text)
    template["Resources"] = dict(reversed(template["Resources"].items()))


def test_new_ids_order_tags_alarms_and_subscribers_fail_no_drill(assemblies, copy_folder):
    edited_copy(assemblies("sandbox"), copy_folder, harmless_edits)
    told = {alert.endpoint for alert in rehearse(POISON, copy_folder).alerts()}
    assert told == {"oncall@example.com", "second@example.com"}
