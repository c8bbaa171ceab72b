"""The circuit breaker, as users configure it."""

from typing import Any

from seawall.runtime import _arguments
from seawall.runtime._circuit import BreakerSettings, BreakerState, Circuit

DEFAULT_FAILURES = 5


class Breaker:
    """Stops calling a dependency that keeps failing, and probes it until it is back.

    Scattered errors do not open it, however many calls there are. With `failures=5` it opens on:

    - 5 failures in a row within the window. The time that those calls took is not counted, so
      calls that hang one after another open it too. This does not apply to a busy dependency,
      which is one with over 100 successes in the window.
    - 15 failures in a row, at any pace.
    - 5 failures that make up three quarters of the window's calls.

    While it is open, calls raise `BreakerOpenError`. After the cool-down it is half-open, and
    admits `probes` calls. It closes when all of them succeed, and opens again when one fails. A
    probe gives up its place if it is cancelled, ends in the caller's own error, or is out for
    longer than both 60 seconds and `cooldown`. A result from before a transition is ignored.

    One process that opens a shared breaker opens it for all, as do 5 processes (or `failures`)
    whose calls have just begun to fail. A process decides alone while the table does not answer,
    and when it wakes to find that the elected probe is overdue by a whole cool-down.

    Making a shared breaker waits up to 0.5 seconds for its first read. A new or idle process lets
    one call through before it has read the table, and its other calls wait for up to 3 seconds.

    Args:
        failures: The count in the rules above, whose other numbers grow with it. Default: 5, or
            none of those rules when `failure_rate` is given.
        window: Seconds for which a result counts. It moves in twentieths.
        cooldown: Seconds for which it stays open.
        probes: Calls let through when half-open.
        failure_rate: Also opens when this share (above 0, up to 1) of the window's calls failed.
            Default: no such rule.
        minimum_calls: Calls that the window must hold before `failure_rate` applies.
        shared: A name under which every process that uses it shares one state. Default: the
            state belongs to this object.
        table: The DynamoDB table of a shared breaker. Default: `$SEAWALL_BREAKER_TABLE`, which
            `BreakerTable.attach` sets. With neither, the breaker logs a warning and works alone.
        client: A DynamoDB client for that table. Default: one from `aws_client`.

    Example:
        payments = Policy("payments", breaker=Breaker(cooldown=60, shared="payments"))
    """

    def __init__(
        self,
        failures: int | None = None,
        *,
        window: float = 10,
        cooldown: float = 30,
        probes: int = 1,
        failure_rate: float | None = None,
        minimum_calls: int = 20,
        shared: str | None = None,
        table: str | None = None,
        client: Any = None,
    ) -> None:
        if failure_rate is None:
            failures = DEFAULT_FAILURES if failures is None else failures
        elif not isinstance(failure_rate, int | float) or not 0 < failure_rate <= 1:
            raise ValueError(f"failure_rate must be above 0 and at most 1, got {failure_rate!r}")
        settings = BreakerSettings(
            failures=None if failures is None else _arguments.count("failures", failures),
            window=_arguments.seconds("window", window),
            cooldown=_arguments.seconds("cooldown", cooldown),
            probes=_arguments.count("probes", probes),
            failure_rate=failure_rate,
            minimum_calls=_arguments.count("minimum_calls", minimum_calls),
        )
        if shared is not None:
            from seawall.runtime._shared_circuit import join

            self._circuit = join(_arguments.record_name("shared", shared), settings, table, client)
        elif table or client:
            raise ValueError('table and client are for a shared breaker: add shared="NAME"')
        else:
            self._circuit = Circuit(settings)

    @property
    def state(self) -> BreakerState:
        """`"closed"`, `"open"` or `"half_open"`, as this process sees it."""
        return self._circuit.state

    def reset(self) -> None:
        """Closes the breaker in this process, and forgets every result."""
        self._circuit.reset()
