"""What the name given to `--down` means."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

from seawall.drill.parts import outside_part
from seawall.drill.settings import SubjectError
from seawall.model.app import App, Resource
from seawall.model.values import host_of, is_unknown, region_of, service_of
from seawall.services.calls.kinds import KINDS
from seawall.services.flows.faults import is_depended_on, outside_addresses
from seawall.services.flows.steps import Address
from seawall.services.hosts import served_by
from seawall.services.names import distinct_name, nearest_names, resources_named
from seawall.services.placement.places import Place, places_named, regions_in, zones_in
from seawall.services.plumbing import is_plumbing
from seawall.services.workloads import WORKLOAD_TYPES
from seawall.simulation.names import outside_name

_MOST_CANDIDATES = 20


class Subject(NamedTuple):
    name: str
    in_apps: dict[App, Address | Place]
    """What is down in each app that has it. Several may share a host or a place."""

    @property
    def resource(self) -> Resource | None:
        return next((down for down in self.in_apps.values() if isinstance(down, Resource)), None)


class NoSuchSubjectError(SubjectError):
    """The name matches nothing."""


def subject_named(apps: Sequence[App], name: str) -> Subject:
    name = name.strip()
    if name.lower().startswith(("zone:", "region:")):
        return _place(apps, name)
    resource = resource_named(apps, name)
    if resource and not _can_go_down(resource):
        what = f"{name} is of the type {resource.type}, which no drill takes down"
        raise SubjectError(f"{what}. Give one of: {choices(_depended_on(apps))}")
    if resource:
        return Subject(distinct_name(resource, apps), {resource.stack.app: resource})
    name = host_of(name) or name  # The rest of a URL may be a secret.
    outside: dict[App, Address | Place] = {}
    for app in apps:
        for address in outside_addresses(app):
            if name.lower() in _spellings(address, app):
                outside[app] = address
    if not outside:
        raise _nothing(name, _candidates(apps, name.lower()))
    return Subject(name, outside)


def every_subject(apps: Sequence[App]) -> list[Subject]:
    """Each resource, outside address, zone and region that can be taken down."""
    subjects = []
    for app in apps:
        for resource in filter(_can_go_down, app.of_type(*app.types)):
            subjects.append(Subject(distinct_name(resource, apps), {app: resource}))
    outside: dict[tuple[str, str, str], dict[App, Address | Place]] = {}
    for app in apps:
        for address in outside_addresses(app):
            part = outside_part(address, app)
            outside.setdefault((part.name, part.root, part.stack), {})[app] = address
    subjects += (Subject(name, in_apps) for (name, *_), in_apps in outside.items())
    places = [app.shown(str(place)) for app in apps for place in (*zones_in(app), *regions_in(app))]
    by_name = {}
    for name in sorted(set(places)):
        with suppress(SubjectError):  # `zone:a` is left to the zones that it may mean.
            place = _place(apps, name)
            by_name[place.name] = place
    return [*subjects, *by_name.values()]


def resource_named(apps: Sequence[App], name: str) -> Resource | None:
    """The one resource with this name, or that serves this host. None if there is none."""
    resources = [found for app in apps for found in _resources(app, name)]
    if len(resources) > 1:
        raise several(name, [distinct_name(resource, apps) for resource in resources])
    return next(iter(resources), None)


def _resources(app: App, name: str) -> list[Resource]:
    server = served_by(host_of(name) or name, app)
    return resources_named(app, name) or ([server] if server else [])


def _spellings(address: str, app: App) -> set[str]:
    """A host that comes from a parameter also goes by that parameter's name."""
    shown = _shown(address, app).lower()
    return {shown, shown.removeprefix("${").removesuffix("}"), app.shown(address).lower()}


def _shown(address: str, app: App) -> str:
    return app.shown(outside_name(address, app))


def _place(apps: Sequence[App], name: str) -> Subject:
    found = [(app, place) for app in apps for place in places_named(app, name)]
    found = found or list(_reached_regions(apps, name))
    in_apps: dict[App, Address | Place] = dict(found)
    stated = {str(place) for _, place in found if not is_unknown(place.region)}
    if len(stated) > 1 or len(in_apps) < len(found):
        raise several(name, [app.shown(str(place)) for app, place in found])
    if not found:
        places_in = zones_in if name.lower().startswith("zone:") else regions_in
        known = [app.shown(str(place)) for app in apps for place in places_in(app)]
        raise _nothing(name, known)
    return Subject(min(stated, default=name), in_apps)


def _reached_regions(apps: Sequence[App], name: str) -> Iterator[tuple[App, Place]]:
    """A region with no stack, in which work uses something outside the templates."""
    region = name.lower().removeprefix("region:")
    for app in apps:
        if region and region in map(region_of, outside_addresses(app)):
            yield app, Place(region)


def _candidates(apps: Sequence[App], wanted: str) -> list[str]:
    """The nearest names or, with none near, what work is known to depend on."""
    outside = [_shown(address, app) for app in apps for address in outside_addresses(app)]
    near = get_close_matches(wanted, outside, cutoff=0.75)
    near += [address for address in outside if wanted in address.lower()]
    for app in apps:
        for name in nearest_names(app, wanted):
            near += _worth_naming(resources_named(app, name), apps)
    if near:
        return near
    hosts = [address for address in outside if not service_of(address)]
    if "." in wanted and hosts:
        return hosts
    return [*hosts, *_depended_on(apps)]


def _depended_on(apps: Sequence[App]) -> list[str]:
    resources = [resource for app in apps for resource in app.of_type(*app.types)]
    needed = [resource for resource in resources if is_depended_on(resource.stack.app, resource)]
    return _worth_naming(needed, apps)


def _can_go_down(resource: Resource) -> bool:
    """Whether an answer of "not affected" would mean something. It would not for a listener."""
    is_called = resource.type in (*KINDS, *WORKLOAD_TYPES) and not is_plumbing(resource.type)
    return is_called or is_depended_on(resource.stack.app, resource)


def _worth_naming(resources: list[Resource], apps: Sequence[App]) -> list[str]:
    return [distinct_name(found, apps) for found in resources if not is_plumbing(found.type)]


def several(name: str, candidates: list[str]) -> SubjectError:
    return SubjectError(f"{name} matches several things. Give one of: {choices(candidates)}")


def _nothing(name: str, candidates: list[str]) -> SubjectError:
    hint = f"Give one of: {choices(candidates)}"
    if not candidates:
        hint = "Give a resource, a host, zone:NAME or region:NAME"
    return NoSuchSubjectError(f"{name} matches nothing in these templates. {hint}")


def choices(candidates: list[str]) -> str:
    distinct = list(dict.fromkeys(candidates))
    more = len(distinct) - _MOST_CANDIDATES
    return ", ".join(distinct[:_MOST_CANDIDATES]) + (f" and {more:,} more" if more > 0 else "")
