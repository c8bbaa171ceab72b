"""`make smoke`'s own steps, against a drill of the sandbox."""

import os
import re
import shlex
import signal

import pytest

from seawall.testing import Drill
from smoke import pipeline
from smoke.account import Account
from smoke.run import smoke
from tests.app import ROOT
from tests.cli.command import seawall
from tests.drills.edits import broken_copy, put, revoke
from tests.drills.site import Site


class DrillAccount(Account):
    def __init__(self, drill, on_sleep=lambda: None):
        self.region = "us-east-1"
        self._drill, self._on_sleep = drill, on_sleep

    def now(self):
        return self._drill.now

    def sleep(self, seconds):
        self._on_sleep()
        self._drill.run(seconds)

    def client(self, service, region=None):
        return self._drill.client(service, region or self.region)

    def outputs(self, stack, region):
        return self._drill.outputs.get(stack)

    def post(self, url, document, headers):
        response = self._drill.request("POST", url, document, headers=headers)
        return response.status, response.body

    def seawall(self, *arguments):
        result = seawall(shlex.join(arguments))
        return result.exit_code, result.stdout or result.output

    def answers_with(self, zone_id, record):
        balancer = self._drill.dns.resolve(record["Name"])
        return balancer.attribute("DNSName").lower() in str(record).lower()


def state(drill):
    """All that the smoke test changes."""
    sns, sqs, ssm, ec2 = (drill.client(s, "us-east-1") for s in ("sns", "sqs", "ssm", "ec2"))
    return {
        "fault": ssm.get_parameter(Name=f"/{pipeline.STACK}/payments-fault")["Parameter"]["Value"],
        "queues": sqs.list_queues()["QueueUrls"],
        "subscriptions": sns.list_subscriptions()["Subscriptions"],
        "rules": [
            each["IpPermissions"] for each in ec2.describe_security_groups()["SecurityGroups"]
        ],
        "dead letters": drill.queue("Charges").dlq.bodies,
    }


@pytest.fixture
def only_failover(monkeypatch):
    monkeypatch.setattr(pipeline.Pipeline, "run", lambda _: None)


def test_a_sound_sandbox_passes_in_the_documented_times(assemblies, capsys):
    with Drill(assemblies("sandbox")) as drill:
        Site(drill).fail_at_random(0)
        before = state(drill)
        status = smoke(DrillAccount(drill), "sandbox")
        screen = capsys.readouterr()
        assert (status, screen.err) == (0, "")
        assert state(drill) == before
    assert "slower" not in screen.out
    printed = re.findall(r"^(\w.*?) +\d+ +(\d+)$", screen.out, re.MULTILINE)
    documented = re.findall(r"^\| (.*) \| (\d+) \|$", (ROOT / "docs/deploy.md").read_text(), re.M)
    assert len(printed) == 8
    assert set(printed) - set(documented) == {("clients follow (TTL 60 s)", "80")}


@pytest.mark.parametrize(
    ("resources", "change", "complaint"),
    [
        (("IAM::Policy", "sqs:SendMessage"), revoke("sqs:SendMessage"), "answered 503"),
        (("IAM::Policy", "sns:Publish"), revoke("sns:Publish"), "has its receipt"),
        (("KMS::Key", "cloudwatch"), revoke("cloudwatch.amazonaws.com"), "alarm is published"),
    ],
    ids=["queue grant", "receipt grant", "alarm's key"],
)
def test_broken_wiring_fails_it(assemblies, copy_folder, capsys, resources, change, complaint):
    broken_copy(assemblies("sandbox"), copy_folder, *resources, change)
    with Drill(copy_folder, stacks="*-Orders") as drill:
        before = state(drill)
        assert smoke(DrillAccount(drill), "sandbox") == 1
        assert state(drill) == before
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(
    ("resources", "change", "complaint"),
    [
        (("Route53::RecordSet", "PRIMARY"), put("HealthCheckId", None), "with the secondary"),
        (("CloudWatch::Alarm", "Recovering"), put("Threshold", 0), "but failback_delay is 600 s"),
        (("CloudWatch::Alarm", "FailedShare"), put("Namespace", "Other"), "FailingRequests has"),
    ],
    ids=["health check", "failback delay", "errors' metric"],
)
def test_a_broken_failover_fails_it(
    assemblies, copy_folder, capsys, only_failover, resources, change, complaint
):
    broken_copy(assemblies("sandbox"), copy_folder, *resources, change)
    with Drill(copy_folder) as drill:
        Site(drill).fail_at_random(0)
        before = state(drill)
        assert smoke(DrillAccount(drill), "sandbox") == 1
        assert state(drill) == before
    assert complaint in capsys.readouterr().err


def test_a_503_or_unread_dead_letters_fail_nothing_and_the_verdict_says_what_was_skipped(
    assemblies, capsys
):
    refusals = [(503, b"")]

    class Cold(DrillAccount):
        def post(self, *request):
            return refusals.pop() if refusals else super().post(*request)

        def seawall(self, *arguments):
            return 1, super().seawall(*arguments)[1]

    with Drill(assemblies("sandbox"), stacks="*-Orders") as drill:
        assert smoke(Cold(drill), "sandbox") == 0
    assert capsys.readouterr().out.endswith("Failover was not tested: its stack is not deployed.\n")


def test_an_order_that_never_was_a_dead_letter_does_not_pass_for_a_replay(
    assemblies, capsys, monkeypatch
):
    for step in ("_order_twice", "_outage"):
        monkeypatch.setattr(pipeline.Pipeline, step, lambda _: None)

    class Busy(DrillAccount):
        def post(self, url, document, headers):
            super().post(url, document | {"customer_id": "another"}, {"Idempotency-Key": "theirs"})
            self._drill.run(5)
            name = f"/{pipeline.STACK}/payments-fault"
            self.client("ssm").put_parameter(Name=name, Value="off", Overwrite=True)
            return super().post(url, document, headers)

    with Drill(assemblies("sandbox"), stacks="*-Orders") as drill:
        assert smoke(Busy(drill), "sandbox") == 1
    assert "The replay did not find" in capsys.readouterr().err


@pytest.mark.parametrize(("fault", "sign"), [("error", signal.SIGINT), ("decline", signal.SIGTERM)])
def test_it_puts_everything_back_when_it_is_stopped(assemblies, fault, sign):
    with Drill(assemblies("sandbox"), stacks="*-Orders") as drill:
        before = state(drill)

        def stop_during_the_fault():
            if state(drill)["fault"] == fault:
                drill.run(5)
                os.kill(os.getpid(), sign)

        assert smoke(DrillAccount(drill, stop_during_the_fault), "sandbox") == 130
        assert state(drill) == before


def test_it_opens_the_load_balancer_again_when_it_is_stopped(assemblies, capsys, only_failover):
    with Drill(assemblies("sandbox")) as drill:
        Site(drill).fail_at_random(0)
        before = state(drill)

        def stop_once_closed():
            if drill.web.closed:
                # What the next run would meet, had this one been killed outright.
                assert smoke(DrillAccount(drill), "sandbox") == 1
                raise KeyboardInterrupt

        assert smoke(DrillAccount(drill, stop_once_closed), "sandbox") == 130
        assert state(drill) == before
    assert "aws ec2 authorize-security-group-ingress" in capsys.readouterr().err


def test_a_failover_stack_that_is_out_of_date_is_refused_before_any_change(assemblies, capsys):
    class Older(DrillAccount):
        def outputs(self, stack, region):
            return {"DomainName": "a"} if "Failover" in stack else super().outputs(stack, region)

    with Drill(assemblies("sandbox"), stacks="*-Orders") as drill:
        assert smoke(Older(drill), "sandbox") == 1
    screen = capsys.readouterr()
    assert (screen.out, screen.err.split(": ")[-1]) == ("", "cdk deploy Seawall-sandbox-Failover\n")


@pytest.mark.parametrize(
    ("stage", "outputs", "complaint"),
    [
        ("production", None, "only against a sandbox"),
        ("sandbox", None, "Run: cdk deploy Seawall-sandbox-Orders"),
        ("sandbox", "OrdersUrl DeadLetterQueueUrl ReceiptsTopicArn", "would make real charges"),
    ],
)
def test_what_it_refuses(monkeypatch, capsys, stage, outputs, complaint):
    monkeypatch.setattr(Account, "outputs", lambda *_: outputs and dict.fromkeys(outputs.split()))
    monkeypatch.delattr(Account, "client")
    assert smoke(Account("us-east-1"), stage) == 1
    assert complaint in capsys.readouterr().err
