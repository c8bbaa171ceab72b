"""Runs a function once per key, with its records in DynamoDB."""

import contextvars
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from math import inf
from typing import Any, Literal, TypeVar, cast

from seawall.runtime import _annotations, _arguments, _deadlines, _results, _scope
from seawall.runtime._arguments import Args, Kwargs
from seawall.runtime._aws import aws_client
from seawall.runtime._call_identity import identifier
from seawall.runtime._claims import BOOKKEEPING_SECONDS, Claim, Records
from seawall.runtime._errors import DeadlineExceededError, IdempotencyStoreError
from seawall.runtime._outcomes import Run
from seawall.runtime.wiring import IDEMPOTENCY_TABLE_VARIABLE

Function = TypeVar("Function", bound=Callable[..., Any])
MakeClaim = Callable[[Args, Kwargs], Claim]

# A message can spend 14 days in its queue and 14 more in a FIFO DLQ before it is replayed.
DEFAULT_KEEP = 30 * 24 * 60 * 60

# Payment providers commonly remember an idempotency key for a day.
DEFAULT_RERUN_WITHIN = 23 * 60 * 60

TABLE_THREADS = 32


def idempotent(
    operation: str,
    *,
    scope: _scope.Scope | None = None,
    key: Callable[..., Any],
    payload: Callable[..., Any] | None = None,
    on_unknown: Literal["rerun", "park"] = "rerun",
    rerun_within: float | None = DEFAULT_RERUN_WITHIN,
    keep: float = DEFAULT_KEEP,
    table: str | None = None,
    client: Any = None,
) -> Callable[[Function], Function]:
    """Makes later calls with the same scope and key return the first call's result.

    It decorates a `def` or an `async def`, and goes above a policy's decorator.

    | The function | Its record |
    |---|---|
    | Returns | Is completed, with the result |
    | Certainly had no effect | Is deleted, so the key is free |
    | Raises anything else, or crashes | Is marked unknown, and `on_unknown` applies |
    | Returns a 5xx, 408 or 429, as a response or in `statusCode` | Is marked unknown |
    | Returns after any fallback has run, or any policy has returned a 5xx | Is not completed |
    | Is cancelled | Is marked unknown 30 seconds later |

    A call certainly had no effect if it raised `RejectedError` or `PermanentError`, could not
    connect, was throttled or got a 4xx other than 408. If an earlier attempt might have worked,
    as one that timed out might, the outcome is unknown all the same. So it is after any call
    through a policy that is not marked `idempotent`. Side effects outside a policy are not seen.
    A fallback that does the work itself, through a second provider say, belongs in an `except`
    clause, so that its result is stored.

    While the function runs, other calls raise `InProgressError`. Its lease ends 30 seconds after
    its deadline, or after 15 minutes if it has none, and is renewed for as long as it runs. Clocks
    may differ by 20 seconds. An owner that loses its lease cannot touch its successor's record.
    If a call with an unknown outcome leaves work in `asyncio.to_thread` or a thread pool, its
    lease lasts until that has ended, for up to 15 minutes.

    A result can hold JSON's types, `Decimal`, `UUID`, dates and times, `bytes`, paths, tuples,
    sets, deques, enums, named tuples, dataclasses, attrs and pydantic models, and the responses of
    Starlette, Flask and Powertools. A response is stored as its status, body and headers, cookies
    included. A function whose return annotation names anything else raises `TypeError` before it
    runs. If a result is over 350,000 bytes or turns out not to be storable, the first call gets
    it, and later calls raise `ResultNotStoredError` without running. A stored object whose
    class has moved to another module is still found if the return annotation names the class.

    A first call makes 2 requests to the table under `GLOBAL`, and 3 under a scope. A repeat
    makes 1.

    If the table fails before the function, the call raises `IdempotencyStoreError`. If it fails
    afterwards, the result is returned, and the record is as after a crash. Do not use a global
    table with eventual consistency: two regions could both claim a key.

    Args:
        operation: The prefix of its records. Keep it when the function is renamed.
        scope: Required. Who may get a result: `GLOBAL` for every caller, or a function of the
            same kind as `key` that returns the user or tenant.
        key: Takes the function's arguments. Returns a string, int or UUID, or a tuple of them.
            Do not use an SQS message id, which a replay changes.
        payload: Takes the same. Returns what must be equal under one key, or else the call
            raises `PayloadMismatchError`. A secret, such as a `SecretStr`, counts by its value.
            Default: the arguments that were passed, without `self`, and of an SQS record the
            body. A function with no arguments needs it. Set it too for an API event, or if the
            signature may change.
        on_unknown: What follows an unknown outcome. `"rerun"` lets the next call run, which
            repeats the side effect unless the dependency drops it, so pass the key on. `"park"`
            raises `ParkedError` until a person deletes the record.
        rerun_within: Seconds for which the dependency remembers a key. An unknown outcome whose
            first attempt is older is parked. The default is 23 hours. None for no limit.
        keep: Seconds for which a record counts. The default, 30 days, outlasts a queue and its
            DLQ together.
        table: A table with the string key `id` and TTL on `expiration`, on which the function
            may put, update and delete items. Default: `$IDEMPOTENCY_TABLE`, which
            `IdempotencyTable.attach` sets.
        client: A DynamoDB client. Default: one from `aws_client`, made on the first call.

    Example:
        @idempotent("refund", scope=lambda order: order["user_id"], key=lambda order: order["id"])
        def refund(order: dict) -> str:
            headers = {"Idempotency-Key": order["id"]}
            return http.post(REFUNDS_URL, json=order, headers=headers).json()["refund_id"]
    """
    _arguments.record_name("operation", operation)
    owner = _scope.require(scope, f'@idempotent("{operation}", key=..., ')
    if not callable(key) or not (payload is None or callable(payload)):
        raise TypeError("key and payload must be functions, such as lambda order: order['id']")
    if on_unknown not in ("rerun", "park"):
        raise ValueError(f"on_unknown must be 'rerun' or 'park', got {on_unknown!r}")
    within = inf if rerun_within is None else _arguments.seconds("rerun_within", rerun_within)
    keep = max(_arguments.seconds("keep", keep), 1)

    @functools.cache
    def dynamodb() -> Any:
        # Every write is conditional on its owner, so botocore may repeat it.
        return client or aws_client("dynamodb", idempotent=True, read_timeout=2)

    def decorate(function: Function) -> Function:
        wrap = _async_wrapper if _arguments.is_async(function) else _wrapper
        identify = identifier(operation, function, owner, key, payload)
        is_checked = _annotations.check_result(function)
        check_late = functools.cache(lambda: is_checked or _annotations.check_result(function))

        def make_claim(args: Args, kwargs: Kwargs) -> Claim:
            check_late()
            call, name = identify(args, kwargs), table or os.getenv(IDEMPOTENCY_TABLE_VARIABLE)
            if not name:
                raise IdempotencyStoreError(f"pass table= or set {IDEMPOTENCY_TABLE_VARIABLE}")
            return Claim(Records(dynamodb, name, keep, 0 if on_unknown == "park" else within), call)

        return cast(Function, functools.wraps(function)(wrap(function, make_claim)))

    return decorate


def _wrapper(function: Callable[..., Any], make_claim: MakeClaim) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        claim = make_claim(args, kwargs)
        if (stored := claim.acquire()) is not None:
            return _results.load(stored)
        try:
            with Run(claim, function) as run:
                result = function(*args, **kwargs)
        except Exception as error:
            run.failed(error)
            raise
        run.returned(result)
        return result

    return call


@functools.cache
def _table_threads(process_id: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which the application's work may fill. A fork needs a new one."""
    return ThreadPoolExecutor(TABLE_THREADS, thread_name_prefix="seawall-idempotency")


def _in_thread(step: Callable[..., Any], *args: Any) -> Future[Any]:
    return _table_threads(os.getpid()).submit(contextvars.copy_context().run, step, *args)


async def _wait_for(job: Future[Any], seconds: float | None) -> None:
    """Unlike with `to_thread`, the job goes on if time runs out or the task is cancelled."""
    import asyncio

    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.shield(asyncio.wrap_future(job)), seconds)


async def _settle(step: Callable[..., Any], *args: Any) -> None:
    left = _deadlines.remaining()
    await _wait_for(_in_thread(step, *args), None if left is None else left + BOOKKEEPING_SECONDS)


def _give_back(claim: Claim, acquiring: Future[Any]) -> None:
    if not acquiring.exception() and acquiring.result() is None:
        claim.release(had_no_effect=True)


def _async_wrapper(function: Callable[..., Any], make_claim: MakeClaim) -> Any:
    import asyncio

    async def call(*args: Any, **kwargs: Any) -> Any:
        claim = make_claim(args, kwargs)
        acquiring = _in_thread(claim.acquire)
        try:
            await _wait_for(acquiring, _deadlines.remaining())
            if not acquiring.done():
                raise DeadlineExceededError("the idempotency table did not answer in time")
        except BaseException:
            acquiring.add_done_callback(functools.partial(_in_thread, _give_back, claim))
            raise
        if (stored := acquiring.result()) is not None:
            return _results.load(stored)
        try:
            with Run(claim, function, asyncio.get_running_loop()) as run:
                result = await function(*args, **kwargs)
        except asyncio.CancelledError:
            _in_thread(run.cancelled)
            raise
        except Exception as error:
            await _settle(run.failed, error)
            raise
        await _settle(run.returned, result)
        return result

    return call
