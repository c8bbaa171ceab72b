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
from tests.audit.resources import att, queue, ref, resource, statement, sub
from tests.cli.command import seawall
from tests.drill_command.systems import SAFE_QUEUE, written
from tests.drill_command.whole_systems import SAM, SHOP, event, handler
from tests.page.systems import page_of, panels_in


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
        "ops@example.com": "is told",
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

    assert len({anchor for title, anchor in found.items() if title.endswith("/Dlq")}) == 2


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


@pytest.mark.parametrize("options", ["", "--down Orders"])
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
