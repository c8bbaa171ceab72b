"""What each metric reads under some traffic, and so what an alarm in a template makes of it."""

import math
from functools import cache
from typing import NamedTuple

from seawall.model.identity import FUNCTION, MAPPING, QUEUE
from seawall.model.values import as_flag
from seawall.services.awslambda.functions import timeout_of
from seawall.services.cloudwatch.alarms import metrics_of
from seawall.services.cloudwatch.states import COMPARISONS
from seawall.services.core.delivery import Mode, declared_by, deliveries_from, deliveries_to
from seawall.services.core.resource_type import setting
from seawall.simulation.simulators.cloudwatch.metric_math import evaluate

FAILURE_RATE = 0.001
MINUTES_A_YEAR = 525_600
_NEGLIGIBLE = 1e-10
_FAST = 0.01
_TIMED_OUT = {"AWS/ApplicationELB": 60, "AWS/ECS": 2}  # as in the order service
_ROUTE_53_CHECKS = 30  # a minute, at the least, which the storefront counts among its requests


class Subject(NamedTuple):
    """The settings of what an alarm watches, in seconds."""

    timeout: float = 0
    batching_window: float = 0
    batch_size: float = 1
    visibility: float = 0
    delay: float = 0
    retries: int = 2
    """Of an asynchronous event."""

    @property
    def busy(self):
        return self.timeout + self.batching_window


class Period(NamedTuple):
    """The attempts of one period."""

    good: int
    bad: int
    streak: int = 0
    """The most failures in a row that one piece of work had, each as slow as it can be."""
    outage: float = 0
    """For how many seconds every attempt has failed."""

    @property
    def total(self):
        return self.good + self.bad


def _failures(period, subject):
    return period.bad or None  # most services report no zeros


def _successes(period, subject):
    return period.good or None


def _attempts(period, subject):
    return period.total or None


def _message_age(period, subject):
    unlucky = period.streak * subject.visibility + subject.busy
    return subject.delay + max(unlucky, period.outage)


def _event_age(period, subject):
    retries = min(period.streak, subject.retries)
    return 1000 * max(sum([60, 120][:retries]) + retries * subject.timeout, period.outage)


def _record_age(period, subject):
    unlucky = (period.streak + 1) * subject.timeout + subject.batching_window
    return 1000 * max(unlucky, period.outage)


def _breaker_openings(period, subject):
    """Five quick failures open it, and fifteen at any pace."""
    is_down = period.outage >= 15 * 60 or (period.bad >= 15 and not period.good)
    return 1 if period.streak >= 5 or is_down else None


def _response_time(period, metric):
    """In seconds. A request that fails has timed out."""
    slow = _TIMED_OUT[metric.namespace]
    if metric.statistic == "Average":
        return (period.good * _FAST + period.bad * slow) / period.total
    is_slow = period.bad >= period.total * (1 - float(metric.statistic[1:]) / 100)
    return slow if is_slow else _FAST


FAILURE_COUNTS = {
    "5XXError", "5xx", "AsyncEventsDropped", "Errors", "ExecutionError", "ExecutionFailed",
    "ExecutionsFailed", "FailedInvocations", "FailedInvokeEventCount", "HTTPCode_ELB_5XX_Count",
    "HTTPCode_Target_5XX_Count", "NumberOfNotificationsFailed", "Throttles", "Url5xxCount",
}  # fmt: skip
_FEEDS = dict.fromkeys(FAILURE_COUNTS, _failures) | {
    "AsyncEventsReceived": _attempts,
    "Count": _attempts,
    "ExecutionsStarted": _attempts,
    "InvocationAttempts": _attempts,
    "Invocations": _attempts,
    "MessageCount": _attempts,
    "RequestCount": _attempts,
    "UrlRequestCount": _attempts,
    "ExecutionsSucceeded": _successes,
    "NumberOfMessagesDeleted": _successes,
    "NumberOfNotificationsDelivered": _successes,
    # Each failure is counted as one kind.
    "ExecutionPartiallyFailed": lambda period, subject: None,
    "ExecutionsTimedOut": lambda period, subject: None,
    "RetryInvocationAttempts": lambda period, subject: None,
    "BreakerRejected": lambda period, subject: None,
    "CustomerRequests": lambda period, subject: 0,  # in the secondary region
    # The worst for a share: every batch is full, and fails whole.
    "FailedInvokeEventCount": lambda period, subject: period.bad * subject.batch_size,
    "InvokedEventCount": lambda period, subject: period.total * subject.batch_size,
    # The worst for a standstill: some message is always in flight.
    "ApproximateNumberOfMessagesNotVisible": lambda period, subject: 1,
    "ApproximateNumberOfMessagesVisible": lambda period, subject: 0,
    "ApproximateAgeOfOldestMessage": _message_age,
    "AsyncEventAge": _event_age,
    "IteratorAge": _record_age,
    "BreakerOpened": _breaker_openings,
}


def _reading(metric, period, subject):
    if metric.name == "TargetResponseTime":
        unit = 1000 if metric.namespace == "AWS/ECS" else 1
        return _response_time(period, metric) * unit if period.total else None
    if metric.statistic == "Average":
        assert metric.name in {"FailedShare", "5XXError", "5xx", "ExecutionError"}
        return period.bad / period.total if period.total else None
    assert metric.name in _FEEDS, f"say in _FEEDS what {metric.name} reads"
    return _FEEDS[metric.name](period, subject)


def _subject(metric):
    app, names, near = metric.alarm.stack.app, metric.dimensions, metric.alarm
    if function := app.find(names.get("FunctionName"), near, FUNCTION):
        readers = deliveries_to(function)
    elif queue := app.find(names.get("QueueName"), near, QUEUE):
        readers = deliveries_from(queue)
    elif mapping := app.find(names.get("EventSourceMappingUUID"), near, MAPPING):
        readers = declared_by(mapping)
    else:
        assert not {"FunctionName", "QueueName", "EventSourceMappingUUID"} & names.keys()
        return Subject()
    subject = Subject(timeout=timeout_of(function) if function else 0)
    for reader in readers:
        if reader.kind == "async-invocation":
            subject = subject._replace(retries=int(reader.retry.attempts) - 1)
        if reader.kind == "mapping":
            subject = subject._replace(
                timeout=timeout_of(reader.target),
                batching_window=reader.owner.number("MaximumBatchingWindowInSeconds") or 0,
                batch_size=reader.owner.number("BatchSize") or 10,
            )
        if reader.kind == "mapping" and reader.mode is Mode.POLL:
            subject = subject._replace(
                visibility=setting(reader.source, "VisibilityTimeout"),
                delay=reader.source.number("DelaySeconds") or 0,
            )
    return subject


def _poisson(mean):
    """Counts with their probabilities. For a large mean, each stands for those beside it."""
    deviation = math.sqrt(mean)
    step = 1 if mean < 25 else int(deviation)
    for count in range(max(int(mean - 8 * deviation), 0), int(mean + 8 * deviation) + 12, step):
        yield count, step * math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))


class Alarm:
    """An alarm of a template. Rates are in attempts a minute."""

    def __init__(self, resource):
        self.name = resource.name
        self.id = resource.text("AlarmDescription").rpartition("Runbook entry: ")[2].rstrip(".")
        self.metrics = metrics_of(resource)
        self.subject = _subject(self.metrics[0])
        self.minutes = self.metrics[0].period / 60
        self.out_of = int(resource.number("EvaluationPeriods"))
        self.periods = int(resource.number("DatapointsToAlarm") or self.out_of)
        self._compare = COMPARISONS[resource.text("ComparisonOperator")]
        self.threshold = resource.number("Threshold")
        queries = resource.items("Metrics")
        self._expressions = {q["Id"]: q["Expression"] for q in queries if "Expression" in q}
        returned = [query["Id"] for query in queries if as_flag(query.get("ReturnData"), True)]
        self._result = returned[0] if returned else ""
        self.breaches = cache(self._breaches)  # Neighbouring rates ask about the same periods.

    @property
    def behaviour(self):
        """Equal for alarms that would read any traffic alike."""
        feeds = tuple((metric.id, metric.name, metric.statistic) for metric in self.metrics)
        rule = (*self._expressions.values(), self.threshold, self.periods, self.out_of)
        return feeds, rule, self.minutes, self.subject

    def _breaches(self, period):
        readings = {metric.id: _reading(metric, period, self.subject) for metric in self.metrics}
        if self.metrics[0].name == "Throttles" and len(self.metrics) > 1:
            readings[self.metrics[1].id] = period.good  # a throttle is no invocation
        if self.metrics[0].name == "Url5xxCount":
            readings["throttled"] = None  # each failure is counted as one kind
        value = evaluate(self._result, readings, self._expressions)
        return value is not None and self._compare(value, self.threshold)

    def false_pages_a_year(self, rate):
        """At most. Every minute that could begin a page counts, so a stuck alarm scores high."""
        if self.metrics[0].name == "FailedShare":
            rate += _ROUTE_53_CHECKS
        breach = self._breach_probability(rate)
        others = self.out_of - 1
        enough_others = sum(
            math.comb(others, count) * breach**count * (1 - breach) ** (others - count)
            for count in range(self.periods - 1, others + 1)
        )
        return MINUTES_A_YEAR * (breach * enough_others + self._unlucky_work(rate))

    def _breach_probability(self, rate):
        # A failure may show at once, while a success waits for its batch and then for its end.
        is_late = any(metric.name.startswith("Invo") for metric in self.metrics)
        lag = self.subject.busy if is_late else self.subject.batching_window
        seen_for = max(self.minutes - lag / 60 / self.periods, 0.01)
        failures = list(_poisson(rate * self.minutes * FAILURE_RATE))
        probability = 0
        for good, good_chance in _poisson(rate * seen_for * (1 - FAILURE_RATE)):
            for bad, bad_chance in failures:
                chance = good_chance * bad_chance
                if chance > _NEGLIGIBLE and self.breaches(Period(good, bad)):
                    probability += chance
        return min(probability, 1)

    def _unlucky_work(self, rate):
        """The pieces of work a minute that fail often enough in a row to breach by themselves."""
        for streak in range(7):
            if self.breaches(Period(math.ceil(rate * self.minutes), 0, streak)):
                return rate * FAILURE_RATE**streak
        return 0

    def minutes_to_page(self, rate, failing_share, longest=180):
        """From the moment at which that share of evenly spaced attempts starts to fail."""
        for now in range(1, longest):
            ends = [now - back * self.minutes for back in range(self.out_of)]
            periods = [self._period(end, rate, failing_share) for end in ends]
            if sum(map(self.breaches, periods)) >= self.periods:
                return now
        return math.inf

    def _period(self, end, rate, failing_share):
        failing_minutes = min(max(end, 0), self.minutes)
        bad = int(rate * failing_minutes * failing_share)
        outage = 60 * max(end, 0) if failing_share == 1 else 0
        return Period(int(rate * self.minutes) - bad, bad, outage=outage)
