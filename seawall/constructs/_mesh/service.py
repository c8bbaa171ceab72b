"""A Fargate service whose calls are retried, timed out and steered by ECS Service Connect."""

from collections.abc import Sequence
from typing import Any, cast

import jsii
from aws_cdk import Annotations, IStableNumberProducer, Lazy, RemovalPolicy, Token
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_ecs as ecs
from aws_cdk import aws_logs as logs
from aws_cdk import aws_servicediscovery as cloudmap
from constructs import Construct

from seawall.constructs._alerts import Alerts
from seawall.constructs._checks import ConfigurationError, check_range
from seawall.constructs._log_groups import month_of_logs
from seawall.constructs._mesh.alarms import request_alarms, task_alarms
from seawall.constructs._mesh.endpoint import MeshEndpoint, Published
from seawall.constructs._mesh.health_check import container_check
from seawall.services.limits import Range

_TASKS = Range(1, 5000)


class MeshService(Construct):
    """Your container beside Service Connect's proxy, a rollback of failed deployments, and alarms.

    Args:
        scope: The construct's parent.
        id: The construct's id.
        cluster: The tasks run in its VPC.
        image: Your container's image.
        health_check: Its command runs in your image. What you leave out defaults to every
            10 s, a timeout of 5 s, 3 retries and a start period of 60 s.
        alerts: Where the alarms go.
        namespace: Default: the cluster's default Cloud Map namespace.
        endpoint: Where other services call this one. Default: none, so it only calls.
        calls: The services that it calls, in any stack. They admit it and are deployed before it,
            and a change to their endpoints redeploys it. Default: none.
        cpu: Default: 512, of which AWS advises leaving 256 to the proxy. Above 500 requests a
            second, it advises 512 for the proxy.
        memory_limit_mib: Default: 1,024, of which the proxy needs at least 64.
        cpu_architecture: The image's. Default: X86_64.
        desired_count: Default: 2. `service.auto_scale_task_count` takes its place.
        vpc_subnets: They must reach the image's registry and CloudWatch Logs.
            Default: the private subnets, or the public ones with `assign_public_ip`.
        assign_public_ip: For outbound traffic: only callers are admitted. Default: False.
        access_logs: Whether the proxy logs each request. Default: False.
        removal_policy: For the log group, which keeps a month. Default: RETAIN.
        **options: Any other option of `add_container`, such as `command` or `secrets`.

    Attributes:
        service: The Fargate service.
        task_definition: Takes further containers, and has the task's role.
        container: Your container.
        security_group: Admits only the services that list this one in `calls`.
        log_group: Holds the `app/` and `proxy/` log streams.
        alarms: By the names of their runbook entries.

    Example:
        inventory = MeshService(
            stack,
            "Inventory",
            cluster=cluster,
            namespace=namespace,
            image=ecs.ContainerImage.from_ecr_repository(repository),
            health_check=ecs.HealthCheck(command=["CMD", "/app/check"]),
            endpoint=MeshEndpoint(name="inventory"),
            alerts=alerts,
        )
    """

    namespace: cloudmap.INamespace
    endpoint: MeshEndpoint | None
    service: ecs.FargateService
    task_definition: ecs.FargateTaskDefinition
    container: ecs.ContainerDefinition
    security_group: ec2.SecurityGroup
    log_group: logs.LogGroup
    alarms: dict[str, cloudwatch.Alarm]

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        cluster: ecs.ICluster,
        image: ecs.ContainerImage,
        health_check: ecs.HealthCheck,
        alerts: Alerts,
        namespace: cloudmap.INamespace | None = None,
        endpoint: MeshEndpoint | None = None,
        calls: Sequence["MeshService"] = (),
        cpu: float = 512,
        memory_limit_mib: float = 1024,
        cpu_architecture: ecs.CpuArchitecture | None = None,
        desired_count: float = 2,
        vpc_subnets: ec2.SubnetSelection | None = None,
        assign_public_ip: bool = False,
        access_logs: bool = False,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN,
        **options: Any,
    ) -> None:
        super().__init__(scope, id)
        check_range(self, "desired_count", desired_count, _TASKS)
        namespace = namespace or cluster.default_cloud_map_namespace
        if not namespace:
            limit, fix = "the cluster has no default one", "Pass a Cloud Map HttpNamespace"
            raise ConfigurationError(self, "namespace", "not set", limit, fix)
        self.namespace = namespace
        self.endpoint = endpoint
        self._published = Published(self, endpoint, self.namespace) if endpoint else None
        self.security_group = ec2.SecurityGroup(self, "SecurityGroup", vpc=cluster.vpc)
        self.log_group = month_of_logs(self, "Logs", removal_policy)

        self.task_definition = ecs.FargateTaskDefinition(
            self,
            "Task",
            cpu=cpu,
            memory_limit_mib=memory_limit_mib,
            runtime_platform=ecs.RuntimePlatform(
                cpu_architecture=cpu_architecture or ecs.CpuArchitecture.X86_64,
                operating_system_family=ecs.OperatingSystemFamily.LINUX,
            ),
        )
        self.container = self.task_definition.add_container(
            "app",
            image=image,
            health_check=container_check(self, health_check),
            port_mappings=[self._published.port_mapping] if self._published else None,
            logging=self._log_driver("app"),
            **options,
        )
        self.service = ecs.FargateService(
            self,
            "Service",
            cluster=cluster,
            task_definition=self.task_definition,
            min_healthy_percent=100,
            circuit_breaker=ecs.DeploymentCircuitBreaker(rollback=True),
            availability_zone_rebalancing=ecs.AvailabilityZoneRebalancing.ENABLED,
            security_groups=[self.security_group],
            vpc_subnets=vpc_subnets,
            assign_public_ip=assign_public_ip,
            service_connect_configuration=self._service_connect(access_logs),
        )
        self._resource.desired_count = Lazy.number(_UnlessAutoScaled(self.service, desired_count))
        # An account's first cluster has ECS create its service-linked role, which takes a moment
        # to work. Creating the task's roles in between gives it that moment. In a destroy,
        # deleting them gives ECS time to empty the namespace.
        self.task_definition.node.add_dependency(cluster, self.namespace)
        # CDK would start tasks before their execution role has its policy, or their VPC its routes
        # and endpoints. Three failed starts roll the deployment back.
        self._resource.node.add_dependency(self.task_definition, cluster.vpc)
        for server in dict.fromkeys(calls):
            self._call(server)
        if not assign_public_ip:
            self._check_route_to_registry(cluster.vpc)

        alarms = task_alarms(self, self.service)
        if self._published:
            services = "ServiceConnectConfiguration.Services"
            self._resource.add_property_override(services, [self._published.definition])
            alarms += request_alarms(self, self._published)
        self.alarms = alerts._watch(self, alarms, outage=self)

    @property
    def _resource(self) -> ecs.CfnService:
        return cast(ecs.CfnService, self.service.node.default_child)

    def _log_driver(self, prefix: str) -> ecs.LogDriver:
        # Blocking, an outage of CloudWatch Logs would stall whatever writes a line.
        mode = ecs.AwsLogDriverMode.NON_BLOCKING
        return ecs.LogDriver.aws_logs(stream_prefix=prefix, log_group=self.log_group, mode=mode)

    def _service_connect(self, access_logs: bool) -> ecs.ServiceConnectProps:
        as_json = ecs.ServiceConnectAccessLogConfiguration(
            format=ecs.ServiceConnectAccessLogFormat.JSON
        )
        return ecs.ServiceConnectProps(
            namespace=self.namespace.namespace_arn,  # a name need not be unique
            log_driver=self._log_driver("proxy"),
            access_log_configuration=as_json if access_logs else None,
        )

    def _call(self, server: "MeshService") -> None:
        if not (published := server._published):
            limit = "that service has no endpoint"
            raise ConfigurationError(self, "calls", server.node.path, limit, "Give it one")
        own, other = self.namespace.namespace_name, server.namespace.namespace_name
        if own != other and not Token.is_unresolved(own + other):
            limit = f"that service is in the namespace {other}, and this one in {own}"
            raise ConfigurationError(self, "calls", server.node.path, limit, "Use one namespace")
        # One proxy calls the other on the container's own port. The rule is kept with the caller,
        # whose stack may depend on the server's.
        rule = ec2.CfnSecurityGroupIngress(
            self,
            f"To{server.node.id}{server.node.addr[-8:]}",
            group_id=server.security_group.security_group_id,
            source_security_group_id=self.security_group.security_group_id,
            ip_protocol="tcp",
            from_port=published.endpoint.port,
            to_port=published.endpoint.port,
            description="Service Connect",
        )
        # A task knows the endpoints as they were when its service was last deployed. So the
        # server goes first, and a change to its endpoint changes this label and redeploys us.
        self._resource.node.add_dependency(rule, server._resource)
        self.container.add_docker_label(
            f"seawall.calls.{published.discovery_name}", published.summary
        )

    def _check_route_to_registry(self, vpc: ec2.IVpc) -> None:
        image = self.container.image_name
        may_be_in_ecr = ".dkr.ecr." in image or Token.is_unresolved(image)
        if not may_be_in_ecr and not vpc.private_subnets:  # those are the ones with a way out
            Annotations.of(self).add_warning_v2(
                "seawall:noRouteToRegistry",
                f"The tasks have no NAT gateway and no public address, and no VPC endpoint "
                f"serves {image}. Set assign_public_ip, or use an image in your own ECR.",
            )


@jsii.implements(IStableNumberProducer)
class _UnlessAutoScaled:
    """CloudFormation sends the count with each update, which would shrink a scaled-out service."""

    def __init__(self, service: ecs.FargateService, count: float) -> None:
        self._service, self._count = service, count

    def produce(self) -> float | None:
        children = self._service.node.children
        is_scaled = any(isinstance(child, ecs.ScalableTaskCount) for child in children)
        return None if is_scaled else self._count
