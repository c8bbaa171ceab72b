"""Systems to draw, and the page that the command makes of them."""

import html
import json
import re

from tests.audit.resources import att, queue, ref, resource, statement
from tests.cli.command import seawall
from tests.drill_command.systems import DAY, depth_alarm, written
from tests.drill_command.whole_systems import (
    SAM,
    SHOP,
    TABLE,
    api,
    errors_alarm,
    event,
    handler,
    route,
    writes,
)

LONG_NAME = "CustomerNotificationPreferences{}ReconciliationWorkerFunction"
WIDE_NAME = "注文処理キュー" * 2
ODD_NAME = "<img src=x onerror=alert(1)></svg></script><b>é"
HEBREW_QUEUE, HEBREW_READER = "תור", "עובד"
IMPORTED_TOPIC = {"AlarmActions": [{"Fn::ImportValue": "platform-alerts"}]}
LOGGED = 75


def reader(source, **more):
    return handler(event("SQS", Queue=att(source)), **more)


def large_system():
    """154 deliveries, half of them of logs, with each kind of result and some awkward names."""
    system = SHOP | {
        # Alphabetical order is the reverse of the order of harm.
        "Another": handler(event("SQS", Queue="arn:aws:sqs:us-east-1:111122223333:theirs")),
        "Loud": queue(),
        "LoudReader": reader("Loud"),
        "LoudErrors": errors_alarm("LoudReader"),
        "Silent": queue(),
        "SilentReader": reader("Silent"),
        "Clicks": resource("Kinesis::Stream", ShardCount=1),
        "Counter": handler(event("Kinesis", Stream=att("Clicks"), StartingPosition="LATEST")),
        WIDE_NAME: queue("SharedDlq"),
        "WideReader": reader(WIDE_NAME),
        ODD_NAME: queue("SharedDlq"),
        "OddReader": reader(ODD_NAME),
        HEBREW_QUEUE: queue("SharedDlq"),
        HEBREW_READER: reader(HEBREW_QUEUE),
        "SharedDlq": queue(MessageRetentionPeriod=14 * DAY),
        "SharedDlqDepth": depth_alarm("SharedDlq", **IMPORTED_TOPIC),
        "Unwatched": api("preferences"),
        "Shipper": resource("Kinesis::Stream", ShardCount=1),
        "ShipperRole": _log_role(),
    }
    for number in range(68):
        request = route("get", f"/preferences/{number}", "Unwatched" if number else "Api")
        system[LONG_NAME.format(number)] = handler(request)
    for number in range(LOGGED):
        system[f"Logs{number}"] = resource("Logs::LogGroup")
        system[f"Shipping{number}"] = resource(
            "Logs::SubscriptionFilter",
            LogGroupName=ref(f"Logs{number}"),
            DestinationArn=att("Shipper"),
            RoleArn=att("ShipperRole"),
            FilterPattern="",
        )
    return system


def _log_role():
    trust = {"Statement": [statement("sts:AssumeRole", service="logs")]}
    policy = {"PolicyName": "ship", "PolicyDocument": {"Statement": [statement("kinesis:*")]}}
    return resource("IAM::Role", AssumeRolePolicyDocument=trust, Policies=[policy])


def table_users(functions, tables, chosen):
    """Routes whose functions each write to the tables that `chosen` picks for them."""
    system = {name: SHOP[name] for name in ("Api", "ApiErrors", "Topic")}
    system |= {f"Table{number}": TABLE for number in range(tables)}
    for number in range(functions):
        grants = [writes(f"Table{table}") for table in chosen(number)]
        system[f"Handler{number}"] = handler(route("get", f"/{number}"), *grants)
    return system


def page_of(folder, resources, options=""):
    folder.mkdir(exist_ok=True)
    template = written(folder, resources, Transform=SAM)
    return seawall(f"drill {template} --format html {options}").stdout


def text_of(page, pattern):
    """The words in the first stretch of a page that matches a pattern."""
    stretch = re.search(pattern, page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", stretch)).split())


def lines(panel, heading):
    [section] = [found for found in panel["sections"] if found["heading"].startswith(heading)]
    return [line["text"] for line in section["lines"]]


def panels_in(page):
    """What the page's script would show for each part, by its title."""
    [data] = re.findall(r'<script type="application/json" id="panels">(.*?)</script>', page)
    values = []
    for row in json.loads(data):
        if isinstance(row, list):
            fields, *items = (values[number] for number in row)
            values.append(dict(zip(fields, items, strict=True)) if fields else items)
        else:
            values.append(row)
    return {panel["title"]: panel for panel in values[-1]}
