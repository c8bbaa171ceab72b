"""An HTTP service on instances that are checked, replaced and scaled."""

from aws_cdk import Duration, RemovalPolicy, Token
from aws_cdk import aws_autoscaling as autoscaling
from aws_cdk import aws_certificatemanager as acm
from aws_cdk import aws_cloudwatch as cloudwatch
from aws_cdk import aws_ec2 as ec2
from aws_cdk import aws_elasticloadbalancingv2 as elbv2
from aws_cdk import aws_iam as iam
from aws_cdk import aws_logs as logs
from constructs import Construct

from seawall.constructs._alerts import Alerts
from seawall.constructs._checks import check_path, check_range, known
from seawall.constructs._network import isolated_vpc
from seawall.constructs._web_tier.fleet import Fleet
from seawall.constructs._web_tier.health_check import TRAFFIC_PORT, target_check
from seawall.constructs._web_tier.service import Service, check_service
from seawall.constructs._web_tier.user_data import add_boot_script
from seawall.remedies import alarms
from seawall.remedies.alarms import Alarm
from seawall.services import limits
from seawall.services.cloudwatch import symptoms
from seawall.services.elb.deliveries import APPLICATION

_TARGET_CPU_PERCENT = 50  # so that one of two zones can carry the load
_OVERLOAD = 1.5  # times the scaling target


class WebTier(Construct):
    """A public load balancer, an Auto Scaling group that runs your service, and alarms.

    The group scales on `requests_per_target` and on 50% CPU. A new instance launches before the one
    that it replaces ends. Zonal shift is turned on for the load balancer and the group.

    Args:
        scope: The construct's parent.
        id: The construct's id.
        service: What each instance runs.
        alerts: Where the alarms go.
        vpc: Its private subnets must reach S3, CloudFormation and CloudWatch Logs.
            Default: `isolated_vpc` with two zones.
        certificate: Serves HTTPS and redirects HTTP to it. Default: HTTP only.
        instance_type: Default: t4g.small.
        machine_image: Built on Amazon Linux 2023. Default: its latest release.
        min_capacity: The fewest instances. Default: 2.
        max_capacity: The most instances, above `min_capacity`. Default: 6.
        health_check: What you leave out defaults to HTTP GET /health on the traffic port every
            5 s, with a timeout of 4 s, both thresholds 2, and status 200.
        readiness_path: A path that answers 2xx only while the service can reach what it needs.
            A deploy accepts a new instance only once this passes too. The load balancer never
            asks it. Default: the health check alone decides.
        health_check_grace_period: The time that a new instance has to boot. Default: 300 s.
        idle_timeout: The service's KEEP_ALIVE_SECONDS is derived from it. Default: 60 s.
        requests_per_target: A minute, for scaling. Default: 3,000.
        max_errors: The 5xx answers a minute that raise an alarm. Default: no fixed number, but
            one request in twenty.
        max_latency: The p99 that raises an alarm, or the p80 under 500 requests a minute.
            Default: 1 s.
        deletion_protection: For the load balancer. Default: False.
        removal_policy: For the service's logs. With DESTROY, a first deploy that rolls back
            deletes the log that says why. Default: RETAIN.

    Attributes:
        load_balancer: Pass it to an `Endpoint` for failover.
        target_group: Holds the instances.
        auto_scaling_group: Runs the instances.
        role: The instances' role. Grant it what the service needs.
        log_group: Holds the service's output and the boot logs. A boot that fails leaves its last
            lines in the stream `failed-boot/HOST`.
        alarms: By the names of their runbook entries.

    Example:
        web = WebTier(stack, "Web", service=service, alerts=alerts, readiness_path="/ready")
        table.grant_read_data(web.role)
    """

    vpc: ec2.IVpc
    load_balancer: elbv2.ApplicationLoadBalancer
    listener: elbv2.ApplicationListener
    target_group: elbv2.ApplicationTargetGroup
    auto_scaling_group: autoscaling.AutoScalingGroup
    launch_template: ec2.LaunchTemplate
    role: iam.Role
    log_group: logs.LogGroup
    alarms: dict[str, cloudwatch.Alarm]

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        service: Service,
        alerts: Alerts,
        vpc: ec2.IVpc | None = None,
        certificate: acm.ICertificate | None = None,
        instance_type: ec2.InstanceType | None = None,
        machine_image: ec2.IMachineImage | None = None,
        min_capacity: float = 2,
        max_capacity: float = 6,
        health_check: elbv2.HealthCheck | None = None,
        readiness_path: str | None = None,
        health_check_grace_period: Duration | None = None,
        idle_timeout: Duration | None = None,
        requests_per_target: float = 3000,
        max_errors: float | None = None,
        max_latency: Duration | None = None,
        deletion_protection: bool = False,
        removal_policy: RemovalPolicy = RemovalPolicy.RETAIN,
    ) -> None:
        super().__init__(scope, id)
        idle_timeout = idle_timeout or Duration.seconds(60)
        check_range(self, "idle_timeout", idle_timeout, limits.IDLE_TIMEOUT)
        check_service(self, service)
        check = target_check(self, health_check or elbv2.HealthCheck())
        if readiness_path is not None:
            check_path(self, "readiness_path", readiness_path)

        grace = health_check_grace_period or Duration.seconds(300)
        self.vpc = vpc or isolated_vpc(self, "Vpc")
        fleet = Fleet(
            self,
            "Fleet",
            service=service,
            vpc=self.vpc,
            instance_type=instance_type or ec2.InstanceType("t4g.small"),
            machine_image=machine_image,
            min_capacity=min_capacity,
            max_capacity=max_capacity,
            grace=grace,
            removal_policy=removal_policy,
        )
        add_boot_script(fleet, service, check, readiness_path, grace, idle_timeout)
        self.auto_scaling_group, self.launch_template = fleet.group, fleet.launch_template
        self.role, self.log_group = fleet.role, fleet.log_group

        self.load_balancer = elbv2.ApplicationLoadBalancer(
            self,
            "LoadBalancer",
            vpc=self.vpc,
            internet_facing=True,
            idle_timeout=idle_timeout,
            drop_invalid_header_fields=True,
            deletion_protection=deletion_protection,
        )
        self.load_balancer.set_attribute("zonal_shift.config.enabled", "true")
        self.target_group = elbv2.ApplicationTargetGroup(
            self,
            "Targets",
            vpc=self.vpc,
            protocol=elbv2.ApplicationProtocol.HTTP,
            port=service.port,
            targets=[fleet.group],
            health_check=check,
            deregistration_delay=Duration.seconds(60),
        )
        self.listener = self._listen(certificate)
        self._admit_health_checks(str(check.port))
        # No target is checked until a listener uses its group.
        fleet.group.node.default_child.node.add_dependency(self.listener)  # type: ignore[union-attr]
        fleet.group.scale_on_request_count(
            "Requests", target_requests_per_minute=requests_per_target
        )
        fleet.group.scale_on_cpu_utilization("Cpu", target_utilization_percent=_TARGET_CPU_PERCENT)

        planned = self._alarms(max_errors, max_latency or Duration.seconds(1), requests_per_target)
        self.alarms = alerts._watch(self, planned, outage=self)
        for alarm in self.alarms.values():
            alarm.node.add_dependency(fleet.group)  # or the first deploy pages while it boots

    def _alarms(
        self, max_errors: float | None, max_latency: Duration, requests_per_target: float
    ) -> list[Alarm]:
        """Those of any load balancer, and two tickets that need the tier's own settings."""
        balancer = {"LoadBalancer": self.load_balancer.load_balancer_full_name}
        targets = {**balancer, "TargetGroup": self.target_group.target_group_full_name}
        slow = symptoms.slow_responses(targets, max_latency.to_seconds(integral=False))
        scaling_target = known(requests_per_target)
        most_requests = scaling_target * _OVERLOAD if scaling_target else requests_per_target
        requests = symptoms.Series(APPLICATION, "RequestCountPerTarget", "Sum", targets)
        busy = symptoms.reaching(requests, threshold=most_requests, periods=10, out_of=10)
        return [
            alarms.no_healthy_hosts(APPLICATION, targets),
            alarms.unhealthy_hosts(APPLICATION, targets),
            alarms.target_errors(targets, max_errors),
            alarms.load_balancer_errors(balancer, max_errors),
            Alarm("Latency", "The service is slow.", slow, is_ticket=True),
            Alarm("Overloaded", "Scaling is not keeping up with requests.", busy, is_ticket=True),
        ]

    def _listen(self, certificate: acm.ICertificate | None) -> elbv2.ApplicationListener:
        forward = elbv2.ListenerAction.forward([self.target_group])
        redirect = elbv2.ListenerAction.redirect(protocol="HTTPS", port="443", permanent=True)
        # One id either way: a second listener could not be created while the first holds port 80.
        http = self.load_balancer.add_listener(
            "Http", port=80, default_action=redirect if certificate else forward
        )
        if not certificate:
            return http
        https = self.load_balancer.add_listener(
            "Https",
            port=443,
            certificates=[elbv2.ListenerCertificate.from_certificate_manager(certificate)],
            ssl_policy=elbv2.SslPolicy.RECOMMENDED_TLS,  # offers TLS 1.2, as Route 53's checks need
            default_action=forward,
        )
        http.node.add_dependency(https)  # a new certificate takes minutes: redirect only after it
        return https

    def _admit_health_checks(self, port: str) -> None:
        # CDK opens the traffic port only.
        if port != TRAFFIC_PORT:
            number = Token.as_number(port) if Token.is_unresolved(port) else int(port)
            self.auto_scaling_group.connections.allow_from(
                self.load_balancer, ec2.Port.tcp(number), "Health checks"
            )
