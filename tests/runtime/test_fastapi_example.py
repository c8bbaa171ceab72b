"""examples/checkout, against a provider on loopback and moto's DynamoDB."""

import asyncio
import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from fastapi import BackgroundTasks, FastAPI

with warnings.catch_warnings(action="ignore"):  # Starlette would prefer a fork of httpx
    from fastapi.testclient import TestClient

from seawall.runtime import BulkheadFullError, SeawallMiddleware, remaining
from tests.runtime.servers import hang, reply

SERVICE = Path(__file__).parents[2] / "examples/checkout/service.py"
CHARGED = reply(200, {"charge_id": "ch_1"})


@pytest.fixture
def start(account, serve, monkeypatch, request):
    def start(*script, **variables):
        provider = serve(*script)
        variables |= {"PAYMENTS_URL": provider.url, "IDEMPOTENCY_TABLE": account.table()}
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        service = SimpleNamespace(**runpy.run_path(SERVICE))
        client = TestClient(service.app, raise_server_exceptions=False).__enter__()
        request.addfinalizer(lambda: client.__exit__(None, None, None))

        def post(key="k1", customer="ann", cents=500):
            order, headers = {"sku": "rope", "cents": cents}, {"Idempotency-Key": key}
            return client.post(f"/customers/{customer}/orders", json=order, headers=headers)

        return SimpleNamespace(post=post, provider=provider, **vars(service))

    return start


def test_a_repeated_key_gets_the_first_answer(start, clock):
    shop = start(reply(503), CHARGED, reply(200, {"charge_id": "ch_2"}))

    first, again, other = shop.post(), shop.post(), shop.post(customer="bob")

    assert (first.status_code, first.json()["charge_id"]) == (201, "ch_1")
    assert (again.status_code, again.content) == (201, first.content)
    assert other.json()["charge_id"] == "ch_2"
    assert (shop.post(cents=1).status_code, shop.post(key=" ").status_code) == (422, 400)
    assert len(shop.provider.requests) == 3


def test_a_key_that_is_in_use_gets_409(start):
    answers = []
    shop = start(lambda peer: (answers.append(shop.post()), CHARGED(peer)))

    assert shop.post().status_code == 201
    assert (answers[0].status_code, answers[0].headers["Retry-After"]) == (409, "1")


def test_a_declined_card_frees_its_key_and_leaves_the_breaker_closed(start):
    shop = start(*[reply(402)] * 6, CHARGED)

    assert [shop.post().status_code for _ in range(7)] == [402] * 6 + [201]


def test_the_requests_deadline_reaches_its_calls(start, clock):
    shop, seen = start(hang, REQUEST_TIMEOUT="0.5"), []

    async def note(request):
        seen.append(remaining())

    shop.http.event_hooks["request"].append(note)

    assert shop.post().status_code == 504
    assert seen[0] == pytest.approx(0.5)


def test_an_outage_gives_503_and_then_the_open_breaker_says_when_to_come_back(start, clock):
    shop = start(reply(503))

    answers = [shop.post(key=key) for key in "abc"]

    assert [answer.status_code for answer in answers] == [503] * 3
    assert (answers[2].headers["Retry-After"], len(shop.provider.requests)) == ("30", 5)
    assert "payments" not in answers[2].text


def test_a_full_bulkhead_gives_503(start):
    shop = start(CHARGED)
    while shop.payments.bulkhead._slots.try_enter():
        pass

    answer = shop.post()

    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    assert shop.provider.requests == []


def test_the_middleware_with_plain_routes_task_groups_and_background_tasks(clock):
    app, seen = FastAPI(), []
    app.add_middleware(SeawallMiddleware, timeout=5)

    @app.get("/plain")
    def plain(tasks: BackgroundTasks):
        tasks.add_task(lambda: seen.append(remaining()))
        return remaining()

    @app.get("/group/{name}")
    async def group(name: str):
        async def fail():
            raise {"full": BulkheadFullError, "bug": KeyError}[name]

        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(fail())

    with TestClient(app, raise_server_exceptions=False) as client:
        assert (client.get("/plain").json(), seen) == (5, [None])
        assert [client.get(f"/group/{name}").status_code for name in ("full", "bug")] == [503, 500]
