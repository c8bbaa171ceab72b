"""The arguments, exit statuses and formats of `seawall drill`."""

import json
import os
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.audit.resources import att, document, mapping, queue, resource, role, statement
from tests.cli.command import seawall
from tests.drill_command.systems import BARE_QUEUE, FUNCTION, SAFE_QUEUE, Drilled, written

ODD_NAME = 'A"]<img src=x>|\x1b[31m*b*@team`'


def test_it_prints_each_finding_with_its_work_and_its_fix_and_counts_the_rest(tmp_path):
    path = written(tmp_path, BARE_QUEUE)

    heading, name, *rest = seawall(f"drill {path}").stdout.splitlines()

    assert re.fullmatch(rf"{path}:\d+: warning: queue-has-no-dlq", heading)
    assert name == "  Queue"
    text = " ".join(" ".join(rest).split())
    assert "Work: Queue → Function. With a poison message: lost, nobody told. It expired" in text
    assert re.search(r"Fix: .*RedrivePolicy", text)
    assert text.endswith(
        "Of 3 results for 1 delivery, 2 pass and 1 fails. --table lists them. "
        "1 warning in 1 template."
    )
    assert "delivered" not in text


def test_the_table_is_a_flag_away(tmp_path):
    lines = seawall(f"drill {written(tmp_path, BARE_QUEUE)} --table").stdout.splitlines()

    [row] = [line for line in lines if line.startswith("Queue → Function")]
    assert re.split(r"  +", row)[1:] == [
        "✔ delivered",
        "✔ delivered after 30m",
        "✖ lost, nobody told",
    ]


def test_a_template_with_no_delivery_does_not_pass(tmp_path):
    ran = seawall(f"drill {written(tmp_path, FUNCTION)}")

    assert ran.exit_code == 1
    assert ran.stdout.splitlines()[:2] == [
        "Left out: 1 Lambda::Function.",
        "Nothing was drilled: no delivery of work was found.",
    ]


def test_an_app_that_was_never_synthesized_keeps_its_folder_from_passing(tmp_path):
    written(tmp_path, SAFE_QUEUE)
    (tmp_path / "cdk").mkdir()
    (tmp_path / "cdk/cdk.json").write_text('{"app": "python app.py"}')

    drill = Drilled(tmp_path)

    assert (drill.status, drill.outcomes) == (1, "delivered held held")
    assert "cdk synth" in drill.report["not_drilled"][0]["message"]


def test_unreadable_input_gets_the_audits_message_and_the_rest_runs(tmp_path):
    good, bad = written(tmp_path, SAFE_QUEUE), tmp_path / "bad.yaml"
    bad.write_text("Resources: [")

    ran = seawall(f"drill {good} {bad}")

    assert ran.exit_code == 2
    assert ran.stderr == seawall(f"audit {bad}").stderr != ""
    assert "Of 3 results for 1 delivery" in ran.stdout


@pytest.mark.parametrize("option", ["--outage", "--told-within"])
@pytest.mark.parametrize("time", ["30", "soon", "0s", "16d", "-1m", "1.5h"])
def test_a_bad_time_gets_one_line(tmp_path, option, time):
    ran = seawall(f"drill {written(tmp_path, SAFE_QUEUE)} {option}={time}")

    assert (ran.exit_code, ran.stdout) == (2, "")
    assert re.fullmatch(f"error: {option} .*\n", ran.stderr)


@pytest.mark.parametrize("command", ["audit", "drill"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--stack shop", "--against stack:PATTERN"),
        ("--against old --against stack:shop", "not both"),
        ("--against old --baseline b --update-baseline", "cannot go with --against"),
        ("--exclude-rule queue-has-no-dql", "Did you mean queue-has-no-dlq?"),
    ],
)
def test_options_that_cannot_work_get_one_line(tmp_path, command, options, cause):
    ran = seawall(f"{command} {written(tmp_path, SAFE_QUEUE)} {options}")

    assert (ran.exit_code, ran.stdout) == (2, "")
    [line] = ran.stderr.splitlines()
    assert cause in line


def test_it_loads_neither_boto3_nor_the_testing_extra(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "seawall.cli", "drill"]

    ran = subprocess.run([*command, written(tmp_path, SAFE_QUEUE)], capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert ran.returncode == 0
    assert "yaml" in imported
    extra = {"airspeed", "jinja2", "jsonata", "moto", "pygraphviz", "pytest", "time_machine"}
    assert not imported & {"botocore", "typer", *extra}


def without(modules, *arguments):
    """Runs the command where these modules cannot be imported."""
    block = f"import sys; sys.modules.update(dict.fromkeys({modules}))"
    code = f"{block}; from seawall.cli import main; main()"
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def test_html_needs_nothing_of_the_testing_extra(tmp_path):
    blocked = ["airspeed", "boto3", "botocore", "jsonata", "moto", "pytest", "time_machine"]

    ran = without(blocked, "drill", written(tmp_path, SAFE_QUEUE), "--format", "html")

    assert (ran.returncode, ran.stderr) == (0, "")
    assert '<svg id="drawing"' in ran.stdout


def test_html_without_its_extra_gets_one_line(tmp_path):
    ran = without(["pygraphviz"], "drill", written(tmp_path, SAFE_QUEUE), "--format", "html")

    [line] = ran.stderr.splitlines()
    assert 'pip install "seawall[html] @ ' in line


@pytest.fixture
def oddly_named(tmp_path):
    return written(tmp_path, FUNCTION | {ODD_NAME: queue(), "Mapping": mapping(ODD_NAME)})


def test_a_name_cannot_drive_the_terminal(oddly_named):
    printed = seawall(f"drill {oddly_named}").stdout

    assert "\x1b" not in printed
    assert r"\x1b[31m" in printed


def test_a_name_stays_text_in_markdown_and_its_map(oddly_named):
    printed = seawall(f"drill {oddly_named} --format markdown").stdout

    tokens = MarkdownIt("commonmark").enable("table").parse(printed)
    inline = [child for each in tokens for child in each.children or ()]
    assert {each.type for each in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert sum(each.type == "td_open" for each in tokens) == 4
    assert any('A"]<img src=x>|' in each.content and "@team" not in each.content for each in inline)
    [diagram] = [each.content for each in tokens if each.info == "mermaid"]
    _, first, second, edge, _ = diagram.splitlines()
    assert re.fullmatch(r'  n0\["[\w #;]+"\]', first)
    assert (second, edge) == ('  n1["Function"]', '  n0 ==>|"✖ lost, nobody told"| n1')


def test_a_large_system_fits_mermaids_limits(tmp_path):
    queues = {f"Q{n}": queue() for n in range(61)}
    mappings = {f"M{name}": mapping(name) for name in queues}

    printed = seawall(f"drill {written(tmp_path, FUNCTION | queues | mappings)} --format markdown")

    assert printed.stdout.count("==>") == 60
    assert "the worst 60 of 61 arrows" in printed.stdout


def printed_in(encoding, *arguments):
    command = [sys.executable, "-m", "seawall.cli", "drill", *arguments]
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    return subprocess.run(command, capture_output=True, env=environment).stdout


def test_the_table_lines_up_in_a_terminal_that_is_not_utf_8(tmp_path):
    path = written(tmp_path, FUNCTION | {"Qé队": queue(), "Mapping": mapping("Qé队")})

    printed = printed_in("cp1252", path, "--table").decode("cp1252")

    heading, row, *_ = printed[printed.index("Delivery  ") :].splitlines()
    assert row.startswith(r"Qé\u961f -> Function  + delivered")
    assert row.index("x lost") == heading.index("Poison")


def test_markdown_is_utf_8_whatever_the_shells_encoding(tmp_path):
    printed = printed_in("cp1252", written(tmp_path, BARE_QUEUE), "--format=markdown")

    assert "| Queue → Function | ✔ delivered |" in printed.decode()


@pytest.mark.parametrize(("scope", "status"), [("/Shop/Queue", 0), ("/Shop", 0), ("/Shop/Q", 1)])
def test_a_cdk_acknowledgement_accepts_a_result_within_its_scope(tmp_path, scope, status):
    written(tmp_path, BARE_QUEUE)
    metadata = {
        f"/Shop/{name}/Resource": [{"type": "aws:cdk:logicalId", "data": name}]
        for name in BARE_QUEUE
    }
    reasons = {"Seawall::queue-has-no-dlq": "Stale after a minute."}
    metadata[scope] = [{"type": "aws:cdk:acknowledged-rules", "data": reasons}]
    stack = {
        "type": "aws:cloudformation:stack",
        "properties": {"templateFile": "template.json"},
        "metadata": metadata,
    }
    manifest = {"version": "48.0.0", "artifacts": {"Shop": stack}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    drill = Drilled(tmp_path)

    assert (drill.status, drill["poison"]["outcome"]) == (status, "lost")


@pytest.mark.parametrize("format", ["text", "json", "markdown", "html"])
def test_a_webhook_is_named_by_its_host_alone(tmp_path, format):
    def hooked(host):
        hook = {"Protocol": "https", "Endpoint": f"https://bob:hunter2@{host}/tok3n"}
        return resource("SNS::Topic", Subscription=[hook])

    resources = SAFE_QUEUE | {"Topic": hooked("pager.example"), "News": hooked("partner.example")}

    printed = seawall(f"drill {written(tmp_path, resources)} --format {format}").stdout

    assert "partner.example" in printed
    assert ("pager.example" in printed) == (format in ("json", "html"))
    assert not re.search("hunter2|tok3n", printed)


def test_a_target_that_is_not_played_goes_by_the_users_name(drilled):
    target = {"Id": "a", "Arn": att("Builder"), "RoleArn": att("Role")}
    rule = resource("Events::Rule", ScheduleExpression="rate(1 day)", Targets=[target])
    trust = document(statement("sts:AssumeRole", service="events"))
    allowed = role(statement("*"), AssumeRolePolicyDocument=trust)

    drill = drilled({"Builder": resource("CodeBuild::Project"), "Rule": rule, "Role": allowed})

    assert drill["healthy"]["reason"] == "codebuild:Builder took it at once."
