"""Runs the real user data under bash, in a folder that stands for /, with stubs for AWS."""

import json
import random
import re
import subprocess
import sys

import pytest
from aws_cdk import CfnParameter, Duration
from aws_cdk import aws_elasticloadbalancingv2 as elbv2

from tests.boot import before_boot, read_unit, user_data

STUBS = ["amazon-cloudwatch-agent-ctl", "aws", "cfn-signal", "chmod", "dnf", "sleep", "systemctl"]


class Instance:
    def __init__(self, root):
        self.root = root
        for folder in ("bin", "etc/logrotate.d", "etc/systemd/system", "var/log", "var/tmp"):
            (root / folder).mkdir(parents=True)
        for name in (*STUBS, "unzip"):
            self.stub(name)
        (root / "bin/python3").symlink_to(sys.executable)

    def stub(self, name, body=""):
        script = self.root / "bin" / name
        script.write_text(f'#!/bin/bash\necho "{name} $*" >>calls\n{body}\n')
        script.chmod(0o755)

    def boot(self, template, statuses, **parameters):
        """Boots with the service answering these statuses in turn, the last one for ever."""
        answers = " ".join(statuses)
        turn = "$(grep -c ^curl calls)"
        self.stub("curl", f'all=(- {answers}); printf %s "${{all[{turn}]:-${{all[-1]}}}}"')
        script = user_data(template, **parameters)
        script = re.sub(r"(?<=[ >:=])/(etc|var)/", rf"{self.root}/\1/", script)
        (self.root / "user-data").write_text(script)
        env = {"PATH": f"{self.root}/bin:/usr/bin:/bin"}
        subprocess.run(
            ["bash", "user-data"], cwd=self.root, env=env, capture_output=True, timeout=60
        )

    def calls(self, name):
        lines = (self.root / "calls").read_text().splitlines()
        return [line for line in lines if line.startswith(f"{name} ")]

    @property
    def signalled(self):
        [call] = self.calls("cfn-signal")
        return int(call.split()[2])


@pytest.fixture
def instance(tmp_path):
    return Instance(tmp_path / "root")


def test_success_is_signalled_after_consecutive_passes(new_web_tier, render, instance):
    new_web_tier()
    instance.boot(render(), ["000", "200", "503", "200", "200"])
    assert instance.signalled == 0
    assert len(instance.calls("curl")) == 5
    assert instance.calls("cfn-signal")[0].endswith("--region us-east-1")
    assert json.loads((instance.root / "etc/service-logs.json").read_text())["logs"]


@pytest.mark.parametrize(("status", "signal"), [("204", 0), ("301", 0), ("205", 1), ("503", 1)])
def test_the_signal_follows_the_matcher(new_web_tier, render, instance, status, signal):
    new_web_tier(
        health_check=elbv2.HealthCheck(healthy_http_codes="200-204,301"),
        health_check_grace_period=Duration.seconds(60),
    )
    instance.boot(render(), [status])
    assert instance.signalled == signal


@pytest.mark.parametrize("broken", ["dnf", "aws", "unzip", "systemctl"])
def test_a_failed_step_is_signalled_at_once(new_web_tier, render, instance, broken):
    new_web_tier()
    instance.stub(broken, "exit 3")
    instance.boot(render(), ["200"])
    assert instance.signalled != 0
    assert not instance.calls("curl")


@pytest.mark.parametrize(("ready", "signal"), [("200", 0), ("503", 1)])
def test_a_release_must_also_be_ready(new_web_tier, render, instance, ready, signal):
    new_web_tier(readiness_path="/ready", health_check_grace_period=Duration.seconds(60))
    instance.boot(render(), ["200", ready] * 13)
    assert instance.signalled == signal
    assert {call.split()[-1] for call in instance.calls("curl")} == {
        "http://127.0.0.1:8080/health",
        "http://127.0.0.1:8080/ready",
    }


def test_a_failed_boot_sends_its_log_before_the_signal(new_web_tier, render, instance):
    new_web_tier()
    (instance.root / "var/log/cloud-init-output.log").write_bytes(b'No match for "x"\xff\n')
    instance.stub("dnf", "exit 1")
    instance.boot(render(), ["200"])
    *_, stream, events, signal = (instance.root / "calls").read_text().splitlines()
    assert stream.startswith("aws logs create-log-stream")
    assert events.startswith("aws logs put-log-events")
    assert signal.startswith("cfn-signal --exit-code 1")
    [event] = json.loads((instance.root / "var/tmp/boot.json").read_text())
    assert 'No match for "x"' in event["message"]


def test_a_download_that_fails_once_is_tried_again(new_web_tier, render, instance):
    new_web_tier()
    instance.stub("aws", "(($(grep -c ^aws calls) > 1))")
    instance.boot(render(), ["200"])
    assert instance.signalled == 0


def test_users_text_stays_text(new_web_tier, render, instance):
    text = 'it\'s "$(touch ran)" `touch ran` $HOME %h \\ \nExecStartPre=/bin/false'
    new_web_tier(
        service={
            "command": ["/bin/serve", text],
            "environment": {"TEXT": text},
            "packages": ["a;b"],
        },
        health_check=elbv2.HealthCheck(path="/up?$(touch${IFS}ran)'"),
    )
    instance.boot(render(), ["200"])
    command, environment = read_unit(
        (instance.root / "etc/systemd/system/service.service").read_text()
    )
    assert (command[1], environment["TEXT"]) == (text, text)
    assert instance.signalled == 0
    assert not (instance.root / "ran").exists()


def test_a_parameters_text_stays_text(stack, new_web_tier, render, instance):
    text = 'it\'s "$(touch ran)" a%20b \\ \nExecStartPre=/bin/false\n'
    token = CfnParameter(stack, "Text").value_as_string
    new_web_tier(
        service={"command": ["/bin/serve", f"--text={token}"], "environment": {"TEXT": token}},
        readiness_path=f"/ready?{token}",
    )
    instance.boot(render(), ["200"], Text=text)
    assert instance.signalled == 0
    command, environment = read_unit(
        (instance.root / "etc/systemd/system/service.service").read_text()
    )
    assert (command[1], environment["TEXT"]) == (f"--text={text}", text)
    assert not (instance.root / "ran").exists()


def test_any_text_survives_the_unit_file(stack, new_web_tier, render):
    draw = random.Random(0)
    texts = ["".join(draw.choices("a $%&`\\\"'\n\r\t;#{}é", k=size % 12)) for size in range(60)]
    token = CfnParameter(stack, "Text").value_as_string
    new_web_tier(service={"command": [*texts, token], "environment": {"TEXT": token}})

    unit = before_boot(render(), "unit_file", Text="".join(texts))

    command, environment = read_unit(unit)
    assert command == [*texts, "".join(texts)]
    assert environment["TEXT"] == "".join(texts)
