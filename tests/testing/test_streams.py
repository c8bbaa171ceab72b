"""Kinesis and DynamoDB streams, read by a function."""

import base64
import json
from contextlib import nullcontext

import pytest

from seawall.testing import NotModelledError
from tests.testing.templates import allow, arn, ref

TOP = "import base64\ndef bad(record): return base64.b64decode(record['kinesis']['data']) == b'bad'"
RAISE = "if any(map(bad, event['Records'])): raise ValueError"
REPORT = """
failed = [r["kinesis"]["sequenceNumber"] for r in event["Records"] if bad(r)]
return {"batchItemFailures": [{"itemIdentifier": each} for each in failed]}
"""
PARTIAL = {"FunctionResponseTypes": ["ReportBatchItemFailures"]}
TO_QUEUE = {"DestinationConfig": {"OnFailure": {"Destination": arn("Failed")}}}


def reader(app, code, source=None, shards=1, **mapping):
    app.add("Log", "Kinesis::Stream", Name="log", ShardCount=shards)
    app.add("Failed", "SQS::Queue")
    app.function("Reader", code, top=TOP, may=[allow("*")])
    ends = {"EventSourceArn": source or arn("Log"), "FunctionName": ref("Reader")}
    app.add("Mapping", "Lambda::EventSourceMapping", StartingPosition="LATEST", **ends, **mapping)


def write(drill, *texts, **placing):
    for text in texts:
        drill.client("kinesis").put_record(StreamName="log", Data=text, PartitionKey="k", **placing)


def batches(drill):
    return [
        " ".join(base64.b64decode(r["kinesis"]["data"]).decode() for r in run.event["Records"])
        for run in drill.function().invocations
    ]


def failures(drill):
    return [json.loads(body) for body in drill.queue().bodies]


def test_a_bad_record_blocks_its_own_shard_only(app, deploy):
    reader(app, RAISE, shards=2, BatchSize=1)
    drill = deploy()
    write(drill, "bad", "behind", ExplicitHashKey="1")
    write(drill, "beside", ExplicitHashKey=str(2**127 + 1))
    drill.run(minutes=10)
    assert set(batches(drill)) == {"bad", "beside"}
    assert drill.metrics.points("IteratorAge")[-1][1] > 8 * 60_000


def test_a_batch_that_keeps_failing_is_skipped_and_its_place_is_recorded(app, deploy):
    reader(app, RAISE, BatchSize=2, MaximumRetryAttempts=1, **TO_QUEUE)
    drill = deploy()
    write(drill, "a", "bad", "b")
    drill.run(60)
    assert batches(drill) == ["a bad", "a bad", "b"]
    [record] = failures(drill)
    context, place = record["requestContext"], record["KinesisBatchInfo"]
    assert (context["condition"], context["approximateInvokeCount"]) == (
        "RetryAttemptsExhausted",
        2,
    )
    assert "payload" not in record
    kinesis = drill.client("kinesis")
    start = kinesis.get_shard_iterator(
        StreamARN=place["streamArn"],
        ShardId=place["shardId"],
        ShardIteratorType="AT_SEQUENCE_NUMBER",
        StartingSequenceNumber=place["startSequenceNumber"],
    )
    found = kinesis.get_records(ShardIterator=start["ShardIterator"], Limit=place["batchSize"])
    assert [each["Data"] for each in found["Records"]] == [b"a", b"bad"]


@pytest.mark.parametrize(
    ("code", "mapping", "seen", "discarded"),
    [
        (RAISE, {"BisectBatchOnFunctionError": True}, "a b bad c|a b|bad c|bad|bad|c", 1),
        (REPORT, PARTIAL, "a b bad c|bad c", 2),
        (REPORT, PARTIAL | {"BisectBatchOnFunctionError": True}, "a b bad c|bad c|bad|bad|c", 1),
        (REPORT, {}, "a b bad c", 0),
    ],
    ids=["bisecting", "checkpoint", "both", "report ignored"],
)
def test_how_much_goes_with_a_bad_record(app, deploy, code, mapping, seen, discarded):
    reader(app, code, MaximumRetryAttempts=1, **TO_QUEUE, **mapping)
    drill = deploy()
    write(drill, "a", "b", "bad", "c")
    drill.run(60)
    assert "|".join(batches(drill)) == seen
    assert sum(each["KinesisBatchInfo"]["batchSize"] for each in failures(drill)) == discarded


def test_throttles_use_no_retries_and_only_age_ends_them(app, deploy):
    reader(app, "pass", MaximumRetryAttempts=0, MaximumRecordAgeInSeconds=120, **TO_QUEUE)
    drill = deploy()
    drill.function().throttle(150)
    write(drill, "old")
    drill.run(100)
    write(drill, "young")
    drill.run(minutes=5)
    assert batches(drill) == ["young"]
    assert [each["requestContext"]["condition"] for each in failures(drill)] == [
        "RecordAgeExceeded"
    ]


def test_a_bucket_gets_the_records_themselves(app, deploy):
    app.add("Kept", "S3::Bucket", BucketName="kept")
    reader(
        app,
        RAISE,
        MaximumRetryAttempts=0,
        DestinationConfig={"OnFailure": {"Destination": arn("Kept")}},
    )
    drill = deploy()
    write(drill, "bad")
    drill.run(1)
    [listed] = drill.client("s3").list_objects_v2(Bucket="kept")["Contents"]
    [mapping] = drill.client("lambda").list_event_source_mappings()["EventSourceMappings"]
    assert listed["Key"].startswith(
        f"aws/lambda/{mapping['UUID']}/shardId-000000000000/2030/01/01/"
    )
    record = json.load(drill.client("s3").get_object(Bucket="kept", Key=listed["Key"])["Body"])
    assert json.loads(record["payload"]) == drill.function().invocations[0].event


def rows(app, **properties):
    app.add(
        "Rows",
        "DynamoDB::Table",
        TableName="rows",
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        BillingMode="PAY_PER_REQUEST",
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
        **properties,
    )


@pytest.mark.parametrize("through", ["its own stream", "Kinesis"])
def test_a_write_leaves_one_record_for_each_item_that_it_changes(app, deploy, through):
    if through == "Kinesis":
        rows(app, KinesisStreamSpecification={"StreamArn": arn("Log")})
        reader(
            app,
            "return [json.loads(base64.b64decode(r['kinesis']['data'])) for r in event['Records']]",
        )
    else:
        rows(app, StreamSpecification={"StreamViewType": "NEW_IMAGE"})
        reader(app, "return event['Records']", {"Fn::GetAtt": ["Rows", "StreamArn"]})
    drill = deploy()
    table, tea = drill.client("dynamodb"), {"TableName": "rows", "Key": {"id": {"S": "tea"}}}
    for value in (b"1", b"1", b"2"):
        values = {"ExpressionAttributeValues": {":n": {"B": value}}}
        table.update_item(**tea, UpdateExpression="SET n = :n", **values)
    failing = [
        {"Put": {"TableName": "rows", "Item": {"id": {"S": "never"}}}},
        {"ConditionCheck": tea | {"ConditionExpression": "attribute_not_exists(id)"}},
    ]
    with pytest.raises(table.exceptions.TransactionCanceledException):
        table.transact_write_items(TransactItems=failing)
    table.transact_write_items(TransactItems=[{"Delete": tea}])
    drill.run(1)
    [invocation] = drill.function().invocations
    assert [(r["eventName"], r["dynamodb"].get("NewImage")) for r in invocation.response] == [
        ("INSERT", tea["Key"] | {"n": {"B": "MQ=="}}),
        ("MODIFY", tea["Key"] | {"n": {"B": "Mg=="}}),
        ("REMOVE", None),
    ]


@pytest.mark.parametrize("excuse", [None, "stand-in", "skip"])
def test_a_put_to_firehose_needs_an_excuse(app, deploy, excuse):
    app.add("Archive", "KinesisFirehose::DeliveryStream", DeliveryStreamName="archive")
    drill = deploy(skip={"AWS::KinesisFirehose::*": "not drilled"} if excuse == "skip" else {})
    if excuse == "stand-in":
        drill.stand_in("Archive")
    with nullcontext() if excuse else pytest.raises(NotModelledError, match="stand_in"):
        drill.client("firehose").put_record(DeliveryStreamName="archive", Record={"Data": b"x"})


def test_a_tables_changes_pass_the_filter_in_order(app, deploy):
    rows(app, StreamSpecification={"StreamViewType": "NEW_AND_OLD_IMAGES"})
    wanted = {"Filters": [{"Pattern": '{"eventName": ["MODIFY", "REMOVE"]}'}]}
    source = {"Fn::GetAtt": ["Rows", "StreamArn"]}
    reader(
        app, "raise ValueError", source, FilterCriteria=wanted, MaximumRetryAttempts=0, **TO_QUEUE
    )
    drill = deploy()
    table, key = drill.client("dynamodb"), {"id": {"S": "tea"}}
    for value in (b"1", b"2", b"2"):
        table.put_item(TableName="rows", Item=key | {"value": {"B": value}})
    table.delete_item(TableName="rows", Key=key)
    drill.run(1)
    assert "filtered out a record" in str(drill.timeline)
    [modified, removed] = drill.function().invocations[0].event["Records"]
    assert (modified["dynamodb"]["NewImage"]["value"], removed["eventName"]) == (
        {"B": "Mg=="},
        "REMOVE",
    )
    [record] = failures(drill)
    assert (
        record["DDBStreamBatchInfo"]["endSequenceNumber"] == removed["dynamodb"]["SequenceNumber"]
    )
