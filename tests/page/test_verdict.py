"""The verdict says what the command's options kept from it."""

import re

import pytest

from tests.audit.resources import queue
from tests.drill_command.systems import BARE_QUEUE, SAFE_QUEUE, changed
from tests.page.systems import page_of, panels_in, text_of

VERDICT = '<div class="verdict.*?</header>'
OUTSIDE_TOPIC = changed(SAFE_QUEUE, "Alarm", AlarmActions=[{"Fn::ImportValue": "alerts"}])
IN_DOUBT = OUTSIDE_TOPIC | {"Queue": queue("Dlq", VisibilityTimeout=600)}


@pytest.mark.parametrize(
    ("system", "option", "verdict", "words"),
    [
        (BARE_QUEUE, "--fail-on error", "Passes", "It passes only because of --fail-on error."),
        (IN_DOUBT, "--fail-on unknown", "Fails", "It fails because of --fail-on unknown."),
        (BARE_QUEUE, "--exclude-rule queue-has-no-dlq", "Passes", "--exclude-rule queue-has-no"),
        (IN_DOUBT, "--exclude legacy", "Passes", "what is left out by --exclude legacy"),
    ],
)
def test_an_option_that_may_change_it_is_named(tmp_path, system, option, verdict, words):
    said = text_of(page_of(tmp_path, system, option), VERDICT)

    assert said.split()[1] == verdict
    assert words in said


def test_with_one_part_down_it_leads_to_that_outage(tmp_path):
    page = page_of(tmp_path, SAFE_QUEUE, "--down Function")

    [anchor] = re.findall(r'<a href="#([^"]+)">With Function down', page)
    assert anchor == panels_in(page)["Function"]["anchor"]
    assert "--fail-on" not in text_of(page, VERDICT)
