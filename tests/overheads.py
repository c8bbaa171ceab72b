"""Spares the suite work that its libraries would repeat. None of it changes an answer."""

import gc
from functools import cache, partial

import botocore.session
import moto.core.responses
import pytest
import typer.testing
from botocore.hooks import EventAliaser


def remember_what_libraries_work_out():
    # Each session would parse its service models, and translate every event's name, afresh.
    botocore.session.create_loader = cache(botocore.session.create_loader)
    alias = cache(EventAliaser(None)._alias_event_name)
    EventAliaser._alias_event_name = staticmethod(alias)
    # moto would list a class's methods at each request, and typer build the CLI at each command.
    moto.core.responses.method_names_from_class = cache(moto.core.responses.method_names_from_class)
    typer.testing._get_command = cache(typer.testing._get_command)


def _call_with_room(function, *arguments):
    return function(*arguments)


# CPython keeps frames in chunks of 16 KB, and maps and unmaps a chunk each time that a call crosses
# into it. A frame of just over 1 MB gets a chunk of 2 MB, and the calls below it use the rest.
_call_with_room.__code__ = _call_with_room.__code__.replace(co_stacksize=2**17)


def pytest_sessionstart(session):
    for hook in (session.config.hook.pytest_collection, session.config.hook.pytest_runtestloop):
        for implementation in hook.get_hookimpls():
            if not (implementation.wrapper or implementation.hookwrapper):
                implementation.function = partial(_call_with_room, implementation.function)


def pytest_configure():
    remember_what_libraries_work_out()
    # CDK and moto make a huge heap. Most garbage is young, so only young objects are scanned.
    gc.set_threshold(5_000, 1_000_000)


def pytest_collection_finish():
    from seawall.testing._adapters import isolation

    isolation._THAW_EVERY = 1_000_000  # A thaw scans the whole heap, for two seconds.
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Now and then, between two tests, free what has died since and never scan the rest again."""
    result = yield
    _, young_collections, _ = gc.get_count()
    if young_collections > 100:
        gc.collect()
        gc.freeze()
    return result
