"""Spares the suite work that its libraries would repeat. None of it changes an answer."""

import gc
from functools import cache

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
