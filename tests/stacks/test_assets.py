"""The built assets, each in an interpreter that has no other packages."""

import json
import os
import re
import signal
import subprocess
import sys
import zipfile

import boto3
import pytest
import urllib3

from seawall.constructs._bundling.bytecode import find_python
from tests.app import templates
from tests.boot import before_boot, boot_value, read_unit
from tests.constructs.reading import named

# Lambda's version if it is installed, which loads the bytecode in the assets.
BARE_PYTHON = [find_python() or sys.executable, "-S", "-E", "-B"]
INVOKE = """
import importlib, json, sys, types
module, _, name = sys.argv[1].rpartition(".")
context = types.SimpleNamespace(
    function_name="test", aws_request_id="1", memory_limit_in_mb=512, invoked_function_arn="arn",
    get_remaining_time_in_millis=lambda: 60_000,
)
print(json.dumps(getattr(importlib.import_module(module), name)(json.load(sys.stdin), context)))
"""
ORDER = {"customer_id": "c-1", "sku": "rope", "quantity": 1, "amount_cents": 5, "currency": "USD"}
SIGNED = {"identity": {"userArn": "arn:aws:iam::123456789012:user/shop"}}


def request(body):
    return {"headers": {"idempotency-key": "1"}, "body": json.dumps(body), "requestContext": SIGNED}


@pytest.fixture(scope="module")
def account(moto_server):
    """What the handlers' variables name, on a moto server."""

    def client(service):
        return boto3.client(service, endpoint_url=moto_server)

    for table in ("idempotency", "ledger"):
        client("dynamodb").create_table(
            TableName=table,
            KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
            AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
            BillingMode="PAY_PER_REQUEST",
        )
    client("ssm").put_parameter(Name="fault", Value="off", Type="String")
    queue = client("sqs").create_queue(QueueName="orders.fifo", Attributes={"FifoQueue": "true"})
    dlq = client("sqs").create_queue(QueueName="dlq")
    wiring = {
        "arn": "arn:aws:sqs:us-east-1:123456789012:work",
        "url": "",
        "dlq_url": dlq["QueueUrl"],
    }
    return {
        "AWS_ENDPOINT_URL": moto_server,
        "IDEMPOTENCY_TABLE": "idempotency",
        "LEDGER_TABLE": "ledger",
        "FAULT_PARAMETER": "fault",
        "ORDERS_QUEUE_URL": queue["QueueUrl"],
        "RECEIPTS_TOPIC_ARN": client("sns").create_topic(Name="receipts")["TopicArn"],
        "NOTIFY_FUNCTION": "notify",
        "PAYMENTS_URL": moto_server,
        "SEAWALL_QUEUE_WORK": json.dumps(wiring),
    }


def unzip(assembly, key, folder):
    with zipfile.ZipFile(assembly / f"asset.{key}") as zipped:
        zipped.extractall(folder)


POISON = {
    "messageId": "1",
    "receiptHandle": "1",
    "body": "not an order",
    "attributes": {"ApproximateReceiveCount": "1"},
    "messageAttributes": {},
    "eventSource": "aws:sqs",
    "eventSourceARN": "arn:aws:sqs:us-east-1:123456789012:work",
}


@pytest.mark.parametrize(
    ("name", "event", "expected"),
    [
        ("Accept", request(ORDER), {"statusCode": 202}),
        ("Charge", {"Records": [POISON]}, {"batchItemFailures": []}),
        ("Notify", ORDER | {"order_id": "o-1", "charge_id": "c-1"}, {"order_id": "o-1"}),
        ("Payments", request(ORDER | {"order_id": "o-1"}), {"statusCode": 200}),
    ],
)
def test_a_function_handles_an_event(assemblies, account, tmp_path, name, event, expected):
    assembly = assemblies("sandbox")
    function = named(templates(assembly)["Orders"], "Lambda::Function", name)[1]["Properties"]
    unzip(assembly, function["Code"]["S3Key"], tmp_path)
    variables = function["Environment"]["Variables"].items()
    literal = {key: value for key, value in variables if isinstance(value, str)}
    done = subprocess.run(
        [*BARE_PYTHON, "-c", INVOKE, function["Handler"]],
        input=json.dumps(event),
        cwd=tmp_path,
        env=os.environ | literal | account,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]).items() >= expected.items()


def test_the_storefront_starts_by_the_command_in_its_unit_file(assemblies, moto_server, tmp_path):
    assembly = assemblies("sandbox")
    web = templates(assembly)["Web-us-east-1"]
    unzip(assembly, boot_value(web, "code").rpartition("/")[2], tmp_path)
    (python, *arguments), environment = read_unit(before_boot(web, "unit_file"))
    assert boot_value(web, "packages") == python.rpartition("/")[2]
    loopback = {"HOST": "127.0.0.1", "PORT": "0", "AWS_ENDPOINT_URL": moto_server}
    with subprocess.Popen(
        [*BARE_PYTHON, *arguments],
        cwd=tmp_path,
        env=os.environ | environment | loopback,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            url = next(
                found[0] for line in server.stderr if (found := re.search(r"http:\S+", line))
            )
            assert urllib3.request("GET", f"{url}/health", timeout=60, retries=False).status == 200
        finally:
            server.send_signal(signal.SIGINT)
