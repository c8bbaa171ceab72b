"""The page shows what `--down` gives, for everything that can be taken down."""

import pytest

from seawall.drill import drill
from seawall.drill.run import drill_inputs
from seawall.drill.settings import Settings
from seawall.drill.what_if import what_ifs
from seawall.model.loaders import load
from tests.audit.resources import att, queue, ref, resource, statement
from tests.drill_command.systems import SAFE_QUEUE, accepting, scheduled, written
from tests.drill_command.whole_systems import SAM, SHOP, TWO_ZONES, database, event, handler, route
from tests.page.systems import lines, page_of, panels_in, table_users, text_of

UNWATCHED = SHOP | {"Jobs": queue(MessageRetentionPeriod=600)}
ONE_ZONE = TWO_ZONES | {"Db": database(MultiAZ=False)}


def stories(report):
    return {
        row.title: (result.outcome, result.reason, result.fails, result.notices, result.timeline)
        for row in report.deliveries
        for result in row.results
        if result.path
    }


def standings(panel):
    return [story["standing"] for section in panel["sections"] for story in section["stories"]]


@pytest.mark.parametrize("system", [SHOP, UNWATCHED, ONE_ZONE])
def test_each_outage_is_the_one_that_down_plays(tmp_path, system):
    template = written(tmp_path, system, Transform=SAM)

    played = [
        what_if.report for what_if in what_ifs(drill_inputs(load([template]), Settings()).apps)
    ]

    assert {"Api", "pay.example.com", "region:current"} <= {report.down for report in played}
    for report in played:
        assert stories(report) == stories(drill([template], down=report.down)), report.down


def test_a_gateway_that_is_not_drawn_can_be_chosen_and_plumbing_cannot(tmp_path):
    panels = panels_in(page_of(tmp_path, TWO_ZONES))

    assert lines(panels["NatA"], "If it is down")[0] == "Of 3 entry points: 1 stopped"
    assert not {"PrivateA", "AppGroup", "DbSubnets"} & set(panels)


def test_a_part_that_no_work_is_known_to_reach_is_not_called_safe(tmp_path):
    panel = panels_in(page_of(tmp_path, SHOP))["Dlq"]

    assert lines(panel, "If it is down") == ["No entry point's work is known to depend on it."]
    assert lines(panel, "Takes the failed work of") == ["Jobs"]
    assert lines(panel, "Is watched by") == ["Alarm"]


def test_a_part_that_stops_work_is_worse_to_lose_than_one_that_is_unknown(tmp_path):
    page = page_of(tmp_path, SAFE_QUEUE | scheduled("rate(5 minutes)"))

    worst = text_of(page, "The worst parts to lose.*?</ul>")

    assert worst.index("Queue Entry points: 1 stopped") < worst.index("Rule Entry points: 1 unk")


def test_a_loss_says_that_it_fails_unless_it_is_accepted(tmp_path):
    failing = panels_in(page_of(tmp_path, UNWATCHED))
    [rule] = {found.rule for found in drill([tmp_path], down="Charge").findings}
    accepted = panels_in(page_of(tmp_path, accepting(UNWATCHED, "Jobs", rule, "Only hints")))

    assert standings(failing["Charge"]) == ["✖ lost, nobody told (fails)"]
    assert standings(accepted["Charge"]) == ["✖ lost, nobody told (accepted)"]


def test_the_outage_and_the_rate_are_those_of_the_command(tmp_path):
    panel = panels_in(page_of(tmp_path, SHOP, "--outage 10m --rate Jobs=2"))["Charge"]

    assert panel["sections"][0]["heading"] == "If it is down for 10m"
    assert "backlog of 1,200" in standings(panel)[0]


def test_a_finding_on_a_mapping_is_shown_at_its_function(tmp_path):
    system = SHOP | {
        "Charge": handler(
            event("DynamoDB", Stream=att("Orders", "StreamArn"), StartingPosition="LATEST")
        )
    }

    panel = panels_in(page_of(tmp_path, system))["Charge"]

    assert any("block its shard" in text for text in lines(panel, "Findings"))


def test_entry_points_that_share_a_part_add_little_to_the_page(tmp_path):
    alone = page_of(tmp_path, table_users(20, 10, lambda number: [number % 10]))
    sharing = page_of(tmp_path, table_users(20, 10, lambda number: range(10)))

    assert len(standings(panels_in(sharing)["Table0"])) == 20
    assert (len(sharing) - len(alone)) / (200 - 20) < 300


def test_only_the_arrows_that_the_work_took_are_picked_out(tmp_path):
    rule = event("EventBridgeRule", EventBusName=ref("Bus"), Pattern={"source": ["shop"]})
    publishes = statement("events:PutEvents", att("Bus"))
    system = SHOP | {
        "Bus": resource("Events::EventBus", Name="shop"),
        "Ping": handler(route("get", "/ping"), publishes, BUS=ref("Bus")),
        "Reader": handler(rule),
    }
    panels = panels_in(page_of(tmp_path, system))
    titles = {panel["anchor"]: title for title, panel in panels.items()}

    def arrows(title):
        return {f"{titles[tail]} > {titles[head]}" for tail, head in panels[title]["lit"]["arrows"]}

    assert arrows("Reader") == {
        "Api > Ping",
        "Ping > Bus",
        "Bus > Reader's event In",
        "Reader's event In > Reader",
    }
    assert arrows("Jobs → Charge") == {
        "Jobs > Charge",
        "Jobs > Dlq",
        "Dlq > Alarm",
        "Alarm > Topic",
        "Topic > ops@example.com",
    }


def test_a_load_balancer_outside_the_templates_goes_by_its_rule(tmp_path):
    forward = [{"Type": "forward", "TargetGroupArn": ref("Targets")}]
    listener = {"Fn::ImportValue": "shared-listener"}
    system = {
        "Targets": resource("ElasticLoadBalancingV2::TargetGroup", Protocol="HTTP", Port=80),
        "Rule": resource(
            "ElasticLoadBalancingV2::ListenerRule", ListenerArn=listener, Actions=forward
        ),
    }

    assert "The load balancer of Rule → Targets" in panels_in(page_of(tmp_path, system))
