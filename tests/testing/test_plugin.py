import subprocess
import sys

import pytest

from seawall import testing
from seawall.simulation.timeline import Timeline
from tests.testing.templates import Template, allow, arn

DRILL = """
def test_outage(drill):
    drill.note("a job goes in")
    drill.queue("Jobs").send("job")
    drill.run(minutes=2)
    drill.verdict(lost={lost}, duplicated=0, time_to_alert=75)
"""


@pytest.fixture(scope="module")
def _moto_loaded(tmp_path_factory):
    """pytester unloads what its runs import, and moto does not work when half of it is new."""
    app = Template(tmp_path_factory.mktemp("first"))
    app.worker("pass")
    with testing.Drill(app.write()) as drill:
        drill.queue("Jobs").send("job")
        drill.run(1)


@pytest.fixture
def run(_moto_loaded, app, pytester):
    def run(source, *arguments):
        pytester.makepyfile(source)
        return pytester.runpytest_inprocess(f"--assembly={app.write()}", *arguments)

    app.worker("raise ValueError('no')")
    return run


def test_timeline_prints_what_happened_and_the_verdict(run):
    result = run(DRILL.format(lost=0), "--timeline")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(
        [
            "0:00:00  drill   a job goes in",
            "0:00:00  Worker  failed: ValueError: no (3 times, until 0:01:00)",
            "0:01:30  Jobs    moved a message to its DLQ after 3 receives",
            "Verdict: lost 0, duplicated 0, time to detect -, time to alert 1m 15s",
        ]
    )


def test_lost_work_fails_the_drill_and_shows_its_timeline(run):
    result = run(DRILL.format(lost=1))
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*Drill timeline*", "*a job goes in"])
    result.stdout.fnmatch_lines(["E *On the way: Worker: failed: ValueError: no"])


def test_a_passing_run_says_that_something_was_not_modelled(app, run):
    app.add("Scaling", "ApplicationAutoScaling::ScalableTarget")
    run(DRILL.format(lost=0)).stdout.fnmatch_lines(["Not modelled in drills: 1.*"])


def test_a_missing_assembly_gets_one_line_and_no_traceback(run):
    result = run(DRILL.format(lost=0), "--assembly=nowhere")
    result.stdout.fnmatch_lines(["*nowhere: No such file*Run `cdk synth`*"])
    result.stdout.no_fnmatch_line("*assembly.py*")


def test_without_moto_only_the_drills_fail(run, monkeypatch):
    monkeypatch.setattr("seawall.extras.find_spec", lambda name: None)
    result = run(DRILL.format(lost=0) + "def test_other(): pass")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(['*needs its "testing" extra*'])


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, seawall.testing.plugin; print({'boto3', 'moto'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_handlers_text_cannot_drive_the_terminal():
    timeline = Timeline()
    timeline.add(0, "Worker", "\x1b[2J\nVerdict")
    assert str(timeline) == r"0:00:00  Worker  \x1b[2J\nVerdict"


CALLS = """
import pytest

@pytest.mark.parametrize("again", range(2))
def test_call(drill, again):
    assert not drill.function("Sender").invoke(drill.queue("Jobs").url).error
"""


@pytest.mark.parametrize("is_inferred", [False, True])
def test_calls_that_are_not_inferred_are_listed_once(app, run, pytester, is_inferred):
    # What xdist does to each report on its way from a worker.
    worker = """
        import execnet, pytest

        @pytest.hookimpl(wrapper=True, tryfirst=True)
        def pytest_runtest_makereport(item):
            hook = item.config.hook
            data = hook.pytest_report_to_serializable(config=item.config, report=(yield))
            data = execnet.loads(execnet.dumps(data))
            return hook.pytest_report_from_serializable(config=item.config, data=data)
    """
    pytester.makeconftest(worker)
    code = "boto3.client('sqs').send_message(QueueUrl=event, MessageBody='job')"
    app.function("Sender", code, may=[allow("sqs:*", arn("Jobs") if is_inferred else "*")])
    result = run(CALLS)
    result.assert_outcomes(passed=2)
    if is_inferred:
        result.stdout.no_fnmatch_line("*does not infer*")
        return
    assert [line for line in result.outlines if "Sender" in line] == [
        "Sender calls Jobs (sqs:SendMessage)",
        '  Add to the Metadata of Sender: {"seawall": {"calls": ["Jobs"]}}',
    ]
