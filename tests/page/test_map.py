"""What is on the map, and where."""

import itertools
import random
import re

import pytest

from seawall.cli.drill.page.layout import laid_out
from seawall.cli.drill.page.shapes import Arrow, Box, Label, wrapped
from seawall.drill.run import drill_inputs
from seawall.drill.settings import Settings
from seawall.drill.system_map.build import system_map_of
from seawall.model.loaders import load
from tests.audit.resources import alarm, att, metric, queue, ref, resource, statement, sub, topic
from tests.cli.command import seawall
from tests.drill_command.systems import (
    BARE_QUEUE,
    FUNCTION,
    SAFE_QUEUE,
    WATCHED_DLQ,
    changed,
    without,
    written,
)
from tests.drill_command.whole_systems import SAM, SHOP, event, handler
from tests.page.systems import lines, page_of, panels_in


def map_of(folder):
    return system_map_of(drill_inputs(load([folder]), Settings()).apps)


def links(system_map):
    return {f"{link.source.name} {link.kind} {link.target.name}" for link in system_map.links}


def anchors(page):
    return {title: panel["anchor"] for title, panel in panels_in(page).items()}


def test_it_leads_from_the_entry_point_to_the_stores_and_the_people(tmp_path):
    system_map = map_of(written(tmp_path, SHOP, Transform=SAM))

    assert links(system_map) == {
        *(f"Api delivery {function}" for function in ("Accept", "Lookup", "Ping")),
        "Accept inferred Jobs",
        "Jobs delivery Charge",
        "Jobs failure Dlq",
        "Charge inferred Orders",
        "Charge inferred pay.example.com",
        "Lookup inferred Orders",
        "Topic notice ops@example.com",
    }
    assert {part.name: role for part, role in system_map.roles.items()} == {
        "Api": "entry point",
        "Orders": "store",
        "Dlq": "failed work",
        "ops@example.com": "recipient",
    }
    watching = {alarm.part.name: alarm.watches[0].name for alarm in system_map.alarms}
    assert watching == {"Alarm": "Dlq", "ApiErrors": "Api"}
    assert system_map.folded["AWS::IAM::Role"] == 4


def test_a_bus_joins_its_senders_to_its_rules(tmp_path):
    rule = event("EventBridgeRule", EventBusName=ref("Bus"), Pattern={"source": ["shop"]})
    system = {
        "Bus": resource("Events::EventBus", Name="shop"),
        "Sender": handler(None, statement("events:PutEvents", att("Bus")), BUS=ref("Bus")),
        "Reader": handler(rule),
    }

    assert links(map_of(written(tmp_path, system, Transform=SAM))) == {
        "Sender inferred Bus",
        "Bus delivery Reader's event In",
        "Reader's event In delivery Reader",
    }


def test_a_queue_whose_reader_is_elsewhere_has_its_dlq_and_the_dlq_its_alarm(tmp_path):
    system_map = map_of(written(tmp_path, without(SHOP, "Charge"), Transform=SAM))

    assert "Jobs failure Dlq" in links(system_map)
    assert "Dlq" in {part.name for found in system_map.alarms for part in found.watches}


def test_a_queue_that_only_an_alarm_names_is_drawn(tmp_path):
    [found] = map_of(written(tmp_path, WATCHED_DLQ)).alarms

    assert [part.name for part in found.watches] == ["Dlq"]


def test_an_alarm_on_a_mapping_watches_its_function(tmp_path):
    failed = metric("AWS/Lambda", "FailedInvokeEventCount", EventSourceMappingUUID=ref("Mapping"))

    [found] = map_of(written(tmp_path, BARE_QUEUE | {"Alarm": alarm(failed)})).alarms

    assert [part.name for part in found.watches] == ["Function"]


def test_an_alarm_that_cannot_publish_has_its_arrow_marked(tmp_path):
    page = page_of(tmp_path, SAFE_QUEUE | {"Topic": topic(KmsMasterKeyId="alias/aws/sns")})

    mark = f'<a href="#{anchors(page)["Alarm"]}" tabindex="-1" aria-label="([^"]+)"'
    assert re.findall(mark, page) == [
        "Each of these alarms is set to notify Topic, and reaches nobody"
    ]


def test_an_alarm_that_ends_in_an_unread_queue_is_not_said_to_be_heard(tmp_path):
    to_queue = topic(Subscription=[{"Protocol": "sqs", "Endpoint": att("Notices")}])

    page = page_of(tmp_path, SAFE_QUEUE | {"Topic": to_queue, "Notices": queue()})

    assert lines(panels_in(page)["Alarm"], "If it goes off")[0].startswith("Cannot tell")


def test_the_way_of_failed_work_does_not_take_the_mark_of_a_delivery_beside_it(tmp_path):
    to_queue = {"Type": "SQS", "Destination": att("Results")}
    both = {"DestinationConfig": {"OnSuccess": to_queue, "OnFailure": to_queue}}
    system = {"Results": queue(), "Worker": handler(more={"EventInvokeConfig": both})}

    page = page_of(tmp_path, system)

    assert "<title>Worker sends work to Results: " in page
    assert "Work that fails at Worker goes to Results</title>" in page


def test_a_queue_that_another_app_names_is_drawn_once(tmp_path):
    arn = sub("arn:aws:sqs:${AWS::Region}:${AWS::AccountId}:jobs")
    for name, system in (
        ("sender", {"Sender": handler(None, statement("sqs:SendMessage", arn))}),
        ("worker", SAFE_QUEUE | {"Queue": queue("Dlq", QueueName="jobs")}),
    ):
        (tmp_path / name).mkdir()
        written(tmp_path / name, system, Transform=SAM)

    assert {"Sender inferred Queue", "Queue delivery Function"} <= links(map_of(tmp_path))


def test_apps_whose_nested_stacks_have_one_name_stay_apart(tmp_path):
    for name in ("east", "west"):
        (tmp_path / name / "inner").mkdir(parents=True)
        written(tmp_path / name / "inner", SAFE_QUEUE)
        nested = resource("CloudFormation::Stack", TemplateURL="inner/template.json")
        written(tmp_path / name, {"Inner": nested})

    found = anchors(seawall(f"drill {tmp_path} --format html").stdout)

    assert found["east/template.json/Inner/Dlq"] != found["west/template.json/Inner/Dlq"]


def test_the_outputs_of_two_unread_stacks_stay_apart(tmp_path):
    output = {"Fn::GetAtt": ["Shared", "Outputs.QueueArn"]}
    redrive = {"deadLetterTargetArn": output, "maxReceiveCount": 5}
    unread = resource("CloudFormation::Stack", TemplateURL="https://example.com/dlq.yaml")
    for name in ("east", "west"):
        (tmp_path / name).mkdir()
        written(
            tmp_path / name, SAFE_QUEUE | {"Shared": unread, "Queue": queue(RedrivePolicy=redrive)}
        )

    found = anchors(seawall(f"drill {tmp_path} --format html").stdout)

    assert len({anchor for title, anchor in found.items() if "Outputs.QueueArn" in title}) == 2


def test_on_a_large_map_a_stacks_topic_comes_after_its_alarms():
    def box(name, style="part"):
        return Box(name, style, "", [Label(name, name)], "Stack", 0)

    queues, alarms, topic = (
        [box(f"Queue{n}") for n in range(60)],
        box("Alarms", "alarms"),
        box("Topic"),
    )
    arrows = [Arrow(queue, alarms, "watch", "") for queue in queues]

    laid_out([topic, alarms, *queues], [*arrows, Arrow(alarms, topic, "notice", "")])

    assert max(queue.x for queue in queues) < alarms.x < topic.x


def test_the_order_service_fails_over_and_pages_from_both_regions(assemblies):
    found = links(map_of(assemblies("sandbox")))

    assert {
        "Storefront/PrimaryRecord failure Storefront/SecondaryRecord",
        "Storefront/Targets delivery Storefront/Fleet/Group/ASG",
        "Notify failure Notifications/FailureQueue",
    } <= found


def test_links_do_not_depend_on_where_the_project_lies(tmp_path, monkeypatch):
    here = page_of(tmp_path / "here", SHOP)
    page_of(tmp_path / "there", SHOP)
    monkeypatch.chdir(tmp_path / "there")

    assert anchors(seawall("drill . --format html").stdout) == anchors(here)


def test_the_link_to_a_rules_target_outlives_the_target_before_it(tmp_path):
    targets = [{"Id": name, "Arn": att(name)} for name in ("Queue", "Function")]
    rule = resource("Events::Rule", ScheduleExpression="rate(1 day)", Targets=targets)
    system = FUNCTION | {"Queue": queue(), "Rule": rule}

    before = anchors(page_of(tmp_path, system))
    after = anchors(page_of(tmp_path, changed(system, "Rule", Targets=targets[1:])))

    assert after["Rule → Function"] == before["Rule → Function"]


def test_two_deliveries_with_the_same_ends_have_a_link_each(tmp_path):
    targets = [{"Id": name, "Arn": att("Function"), "Input": f'"{name}"'} for name in "AB"]
    rule = resource("Events::Rule", ScheduleExpression="rate(1 day)", Targets=targets)

    found = anchors(page_of(tmp_path, FUNCTION | {"Rule": rule}))

    assert len({anchor for title, anchor in found.items() if "→" in title}) == 2


@pytest.mark.parametrize("options", ["", "--down Orders", "--exclude-rule queue-has-no-dlq"])
def test_every_link_leads_somewhere_and_no_id_is_used_twice(tmp_path, options):
    page = page_of(tmp_path, SHOP | {"Jobs": queue()}, options)

    ids, panels = re.findall(r' id="([^"]+)"', page), panels_in(page).values()
    linked = set(re.findall(r'href="#([^"]+)"', page))
    for section in (section for panel in panels for section in panel["sections"]):
        linked.update(line["anchor"] for line in section["lines"] if line["anchor"])
    assert len(ids) == len(set(ids))
    assert linked - set(ids) - {panel["anchor"] for panel in panels} == set()


def test_a_template_with_nothing_to_draw_still_has_a_page(tmp_path):
    page = page_of(tmp_path, {"Key": resource("KMS::Key")})

    assert "Nothing was drilled" in page
    assert "Fails" in page


@pytest.mark.parametrize(
    "name", ["A", "Storefront/Fleet/Group/ASG", "x" * 90, "a b " * 20, "Up" * 30]
)
def test_a_name_on_several_lines_loses_nothing(name):
    assert "".join(wrapped(name, 24)) == name


def test_a_name_is_broken_between_its_words_unless_one_is_very_long():
    assert wrapped("ServerlessSaaSSettingsTable", 20) == ["ServerlessSaaS", "SettingsTable"]
    assert max(map(len, wrapped("x" * 255, 20))) == 20


@pytest.mark.parametrize("seed", range(12))
def test_boxes_never_overlap_and_stay_in_their_stack(seed):
    chance = random.Random(seed)
    boxes = []
    for number in range(chance.choice([1, 5, 30, 90])):
        style = chance.choice(["part", "part", "part", "alarms"])
        label = Label(str(number), "Name" * chance.randint(1, 12))
        boxes.append(Box(str(number), style, "Queue", [label], f"Stack{chance.randrange(4)}", 0))
    pairs = {(chance.choice(boxes), chance.choice(boxes)): None for _ in range(len(boxes))}
    arrows = [Arrow(tail, head, "delivery", "") for tail, head in pairs if tail is not head]

    drawing = laid_out(boxes, arrows)

    frames = {frame.name: frame for frame in drawing.frames}
    for shapes in (boxes, drawing.frames):
        assert not any(overlap(*pair) for pair in itertools.combinations(shapes, 2))
    assert all(is_inside(box, frames[box.stack]) for box in boxes)
    assert all(frame.x + frame.width <= drawing.width for frame in drawing.frames)
    assert all(len(arrow.points) % 3 == 1 for arrow in arrows)


def overlap(a, b):
    return (
        a.x < b.x + b.width
        and b.x < a.x + a.width
        and a.y < b.y + b.height
        and b.y < a.y + a.height
    )


def is_inside(box, frame):
    is_across = frame.x <= box.x and box.x + box.width <= frame.x + frame.width
    return is_across and frame.y <= box.y and box.y + box.height <= frame.y + frame.height
