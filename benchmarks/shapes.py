"""SAM templates that grow in one direction, each with the alarms that a team would give it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

Resources = dict[str, Any]


def _resource(kind: str, **properties: object) -> dict[str, Any]:
    return {"Type": f"AWS::{kind}", "Properties": properties}


def _alarm(namespace: str, metric: str, threshold: int = 0, **dimensions: object) -> dict[str, Any]:
    return _resource(
        "CloudWatch::Alarm",
        Namespace=namespace,
        MetricName=metric,
        Dimensions=[{"Name": name, "Value": value} for name, value in dimensions.items()],
        Statistic="Sum",
        Period=60,
        EvaluationPeriods=1,
        Threshold=threshold,
        ComparisonOperator="GreaterThanThreshold",
        TreatMissingData="notBreaching",
        AlarmActions=[{"Ref": "OnCall"}],
    )


def _function(kind: str, **event: object) -> dict[str, Any]:
    return _resource("Serverless::Function", Events={"Work": {"Type": kind, "Properties": event}})


def _watched_function(name: str, kind: str, **event: object) -> Resources:
    return {
        name: _function(kind, **event),
        f"{name}Errors": _alarm("AWS/Lambda", "Errors", FunctionName={"Ref": name}),
    }


def bus(count: int) -> Resources:
    """Functions whose rules all take the same events from the default bus."""
    resources: Resources = {}
    for number in range(count):
        pattern = {"source": ["shop"]}
        resources |= _watched_function(f"Reader{number}", "EventBridgeRule", Pattern=pattern)
    return resources


def topic(count: int) -> Resources:
    resources = {"News": _resource("SNS::Topic")}
    for number in range(count):
        resources |= _watched_function(f"Reader{number}", "SNS", Topic={"Ref": "News"})
    return resources


def alarms(count: int) -> Resources:
    """Alarms on one function's errors, half of which go off."""
    resources = topic(1)
    for number in range(count):
        threshold, function = number % 2 * 1000, {"Ref": "Reader0"}
        resources[f"Alarm{number}"] = _alarm(
            "AWS/Lambda", "Errors", threshold, FunctionName=function
        )
    return resources


def routes(count: int) -> Resources:
    """An API whose alarm needs more errors than one caller makes, so that each trial runs on."""
    resources = {
        "Api": _resource("Serverless::Api", Name="shop", StageName="live"),
        "Errors": _alarm("AWS/ApiGateway", "5XXError", 50, ApiName="shop"),
    }
    for number in range(count):
        route = {"RestApiId": {"Ref": "Api"}, "Path": f"/items{number}", "Method": "post"}
        events = {"Call": {"Type": "Api", "Properties": route}}
        resources[f"Handler{number}"] = _resource("Serverless::Function", Events=events)
    return resources


def tasks(count: int) -> Resources:
    """A scheduled workflow that calls ten functions in turn, with retries."""
    names = [f"Worker{number}" for number in range(10)]
    resources = {name: _resource("Serverless::Function") for name in names}
    states: dict[str, Any] = {f"Step{count}": {"Type": "Succeed"}}
    for number in range(count):
        states[f"Step{number}"] = {
            "Type": "Task",
            "Resource": {"Fn::GetAtt": [names[number % len(names)], "Arn"]},
            "Retry": [{"ErrorEquals": ["States.ALL"], "MaxAttempts": 3}],
            "Next": f"Step{number + 1}",
        }
    resources["Flow"] = _resource(
        "Serverless::StateMachine",
        Definition={"StartAt": "Step0", "States": states},
        Policies=[{"LambdaInvokePolicy": {"FunctionName": {"Ref": name}}} for name in names],
        Events={"Run": {"Type": "Schedule", "Properties": {"Schedule": "rate(15 minutes)"}}},
    )
    resources["Failed"] = _alarm("AWS/States", "ExecutionsFailed", StateMachineArn={"Ref": "Flow"})
    return resources


def catching_tasks(count: int) -> Resources:
    """Each task's Catch leads to the next task, so each trial plays the rest of the workflow."""
    resources = tasks(count)
    for state in resources["Flow"]["Properties"]["Definition"]["States"].values():
        if state["Type"] == "Task":
            state["Catch"] = [{"ErrorEquals": ["States.ALL"], "Next": state["Next"]}]
    return resources


def schedules(count: int) -> Resources:
    """Scheduled functions with four alarms each, none of which their failed runs can raise."""
    resources: Resources = {}
    for number in range(count):
        name = f"Job{number}"
        resources[name] = _function("Schedule", Schedule="rate(5 minutes)")
        for threshold in (3, 8, 13, 50):
            resources[f"{name}Over{threshold}"] = _alarm(
                "AWS/Lambda", "Errors", threshold, FunctionName={"Ref": name}
            )
    return resources


def parameters(count: int) -> Resources:
    """Routes whose functions each take their timeout from a parameter that has no default."""
    resources = routes(count)
    for number in range(count):
        resources[f"Handler{number}"]["Properties"]["Timeout"] = {"Ref": f"Timeout{number}"}
    return resources


def queues(count: int) -> Resources:
    """A chain of queues, in which the reader of each sends to the next."""
    resources = {"Dlq": _resource("SQS::Queue")}
    redrive = {"deadLetterTargetArn": {"Fn::GetAtt": ["Dlq", "Arn"]}, "maxReceiveCount": 5}
    for number in range(count):
        queue, reader = f"Queue{number}", f"Reader{number}"
        resources[queue] = _resource("SQS::Queue", RedrivePolicy=redrive)
        resources |= _watched_function(reader, "SQS", Queue={"Fn::GetAtt": [queue, "Arn"]})
        if number:
            sends = {"SQSSendMessagePolicy": {"QueueName": {"Fn::GetAtt": [queue, "QueueName"]}}}
            resources[f"Reader{number - 1}"]["Properties"]["Policies"] = [sends]
    return resources


def services(count: int) -> Resources:
    """Services of five resources in one VPC, which all send to one bus and read from it."""
    zones = ("A", "B")
    placed = {"SubnetIds": [{"Ref": zone} for zone in zones], "SecurityGroupIds": [{"Ref": "All"}]}
    anything = {"IpProtocol": "-1", "CidrIp": "10.0.0.0/16"}
    resources = {
        "Api": _resource("Serverless::Api", Name="shop", StageName="live"),
        "Errors": _alarm("AWS/ApiGateway", "5XXError", ApiName="shop"),
        "Bus": _resource("Events::EventBus", Name="shop"),
        "Vpc": _resource("EC2::VPC", CidrBlock="10.0.0.0/16"),
        "All": _resource(
            "EC2::SecurityGroup",
            GroupDescription="All",
            VpcId={"Ref": "Vpc"},
            SecurityGroupIngress=[anything],
        ),
        "Endpoint": _resource(
            "EC2::VPCEndpoint",
            VpcId={"Ref": "Vpc"},
            VpcEndpointType="Interface",
            PrivateDnsEnabled=True,
            ServiceName={"Fn::Sub": "com.amazonaws.${AWS::Region}.events"},
            **placed,
        ),
        "Databases": _resource(
            "RDS::DBSubnetGroup", DBSubnetGroupDescription="All", SubnetIds=placed["SubnetIds"]
        ),
    }
    for number, zone in enumerate(zones):
        resources[zone] = _resource(
            "EC2::Subnet",
            VpcId={"Ref": "Vpc"},
            CidrBlock=f"10.0.{number}.0/24",
            AvailabilityZone={"Fn::Select": [number, {"Fn::GetAZs": ""}]},
        )
    for number in range(count):
        resources |= _service(number, placed)
    return resources


def _service(number: int, placed: object) -> Resources:
    route = {"RestApiId": {"Ref": "Api"}, "Path": f"/items{number}", "Method": "post"}
    rule = {"EventBusName": {"Ref": "Bus"}, "Pattern": {"detail-type": [f"Changed{number}"]}}
    resources = _watched_function(f"Reader{number}", "EventBridgeRule", **rule)
    resources[f"Handler{number}"] = _function("Api", **route)
    resources[f"Table{number}"] = _resource("Serverless::SimpleTable")
    resources[f"Db{number}"] = _resource(
        "RDS::DBInstance",
        Engine="postgres",
        DBSubnetGroupName={"Ref": "Databases"},
        VPCSecurityGroups=[{"Ref": "All"}],
    )
    puts = {"EventBridgePutEventsPolicy": {"EventBusName": {"Ref": "Bus"}}}
    writes = {"DynamoDBCrudPolicy": {"TableName": {"Ref": f"Table{number}"}}}
    resources[f"Handler{number}"]["Properties"]["Policies"] = [puts, writes]
    resources[f"Reader{number}"]["Properties"] |= {
        "Policies": [puts],
        "VpcConfig": placed,
        "Environment": {"Variables": {"DB": {"Fn::GetAtt": [f"Db{number}", "Endpoint.Address"]}}},
    }
    return resources


FAN_OUTS = {
    "Functions on one bus": bus,
    "Subscribers to one topic": topic,
    "Alarms on one metric": alarms,
    "Routes of one API": routes,
    "Routes with a guessed timeout": parameters,
    "Queues in a chain": queues,
    "Schedules with four quiet alarms": schedules,
    "Tasks of one workflow": tasks,
    "Tasks that catch into the next": catching_tasks,
}


def written(shape: Callable[[int], Resources], count: int, folder: Path) -> Path:
    subscriber = {"Protocol": "email", "Endpoint": "oncall@example.com"}
    code = {"Runtime": "nodejs22.x", "Handler": "index.handler", "CodeUri": "s3://code/shop.zip"}
    template: dict[str, Any] = {
        "Transform": "AWS::Serverless-2016-10-31",
        "Globals": {"Function": code},
        "Resources": shape(count) | {"OnCall": _resource("SNS::Topic", Subscription=[subscriber])},
    }
    if shape is parameters:
        template["Parameters"] = {f"Timeout{number}": {"Type": "Number"} for number in range(count)}
    path = folder / f"{count}-{shape.__name__}.json"
    path.write_text(json.dumps(template, indent=1))
    return path
