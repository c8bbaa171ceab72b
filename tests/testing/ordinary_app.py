"""A CDK app as anyone might write it, with nothing of Seawall in it."""

import aws_cdk as cdk
from aws_cdk import aws_apigateway as apigateway
from aws_cdk import aws_apigatewayv2 as http
from aws_cdk import aws_apigatewayv2_integrations as integrations
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_cloudwatch_actions as actions
from aws_cdk import aws_dynamodb as dynamodb
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_kms as kms
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_destinations as destinations
from aws_cdk import aws_lambda_event_sources as sources
from aws_cdk import aws_logs as logs
from aws_cdk import aws_s3 as s3
from aws_cdk import aws_secretsmanager as secrets
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sns_subscriptions as subscriptions
from aws_cdk import aws_sqs as sqs
from aws_cdk import aws_ssm as ssm

WORKER = """
import json, os, boto3
from pricing import price

table = boto3.resource("dynamodb").Table(os.environ["TABLE"])

def handler(event, context):
    failures = []
    for record in event["Records"]:
        try:
            job = json.loads(record["body"])
            table.put_item(Item={"id": job["id"], "price": price()})
        except ValueError:
            failures.append({"itemIdentifier": record["messageId"]})
    return {"batchItemFailures": failures}
"""
FRONT = """
import os, boto3

def handler(event, context):
    if "Records" in event:
        raise ValueError("not a request")
    boto3.client("secretsmanager").get_secret_value(SecretId=os.environ["SECRET"])
    boto3.client("s3").put_object(Bucket=os.environ["BUCKET"], Key="a/b", Body=event["body"])
    greeting = boto3.client("ssm").get_parameter(Name=os.environ["PARAMETER"])
    return {"statusCode": 201, "body": greeting["Parameter"]["Value"]}
"""
PYTHON = {"runtime": lambda_.Runtime.PYTHON_3_13, "handler": "index.handler"}


def asset(folder, path, source):
    (folder / path).parent.mkdir(parents=True)
    (folder / path).write_text(source)
    return lambda_.Code.from_asset(str(folder))


def worker(stack, folder, table, topic):
    pricing = asset(folder / "layer", "python/pricing.py", "def price(): return 7")
    function = lambda_.Function(
        stack,
        "Worker",
        **PYTHON,
        code=asset(folder / "worker", "index.py", WORKER),
        environment={"TABLE": table.table_name},
        layers=[lambda_.LayerVersion(stack, "Pricing", code=pricing)],
        log_group=logs.LogGroup(stack, "Logs"),
        tracing=lambda_.Tracing.ACTIVE,
    )
    table.grant_write_data(function)
    dlq = sqs.Queue(stack, "Dead", enforce_ssl=True)
    redrive = sqs.DeadLetterQueue(queue=dlq, max_receive_count=3)
    queue = sqs.Queue(stack, "Jobs", dead_letter_queue=redrive, encryption=sqs.QueueEncryption.KMS)
    source = sources.SqsEventSource(queue, report_batch_item_failures=True)
    function.add_alias("live").add_event_source(source)
    depth = dlq.metric_approximate_number_of_messages_visible()
    alarm = depth.create_alarm(stack, "DeadLetters", threshold=1, evaluation_periods=1)
    alarm.add_alarm_action(actions.SnsAction(topic))
    graph = cloudwatch.AlarmWidget(alarm=alarm)
    cloudwatch.Dashboard(stack, "Board", widgets=[[graph]])


def front(stack, key):
    bucket = s3.Bucket(
        stack,
        "Uploads",
        encryption_key=key,
        enforce_ssl=True,
        auto_delete_objects=True,
        removal_policy=cdk.RemovalPolicy.DESTROY,
    )
    secret = secrets.Secret(stack, "Token", encryption_key=key)
    parameter = ssm.StringParameter(stack, "Greeting", string_value="hello")
    function = lambda_.Function(
        stack,
        "Front",
        **PYTHON,
        code=lambda_.Code.from_inline(FRONT),
        environment={
            "BUCKET": bucket.bucket_name,
            "PARAMETER": parameter.parameter_name,
            "SECRET": secret.secret_name,
        },
        on_failure=destinations.SqsDestination(sqs.Queue(stack, "Failed")),
    )
    bucket.grant_put(function)
    secret.grant_read(function)
    parameter.grant_read(function)
    rest = apigateway.LambdaRestApi(stack, "Rest", handler=function)
    rest.add_usage_plan("Plan").add_api_key(rest.add_api_key("Partner"))
    integration = integrations.HttpLambdaIntegration("Front", function)
    cdk.CfnOutput(
        stack, "HttpUrl", value=http.HttpApi(stack, "Http", default_integration=integration).url
    )
    sns.Topic(stack, "News").add_subscription(subscriptions.LambdaSubscription(function))
    nightly = events.Schedule.rate(cdk.Duration.days(1))
    events.Rule(stack, "Nightly", schedule=nightly, targets=[targets.LambdaFunction(function)])


def synthesize(folder):
    context = {"@aws-cdk/core:defaultCrossStackReferences": "weak"}
    app = cdk.App(
        outdir=str(folder / "cdk.out"), context=context, builtin_cloud_formation_validation=False
    )
    data = cdk.Stack(app, "Data")
    id_key = dynamodb.Attribute(name="id", type=dynamodb.AttributeType.STRING)
    table = dynamodb.TableV2(data, "Prices", partition_key=id_key)
    topic = sns.Topic(data, "Pages")
    topic.add_subscription(subscriptions.EmailSubscription("oncall@example.com"))
    worker(cdk.NestedStack(cdk.Stack(app, "Work"), "Nested"), folder, table, topic)
    stage = cdk.Stage(app, "Live", env=cdk.Environment(account="111111111111", region="eu-west-1"))
    web = cdk.Stack(stage, "Web")
    cdk.Tags.of(web).add("team", "web")
    front(web, kms.Key(web, "Key", alias="web"))
    app.synth()
    return folder / "cdk.out"
