"""Each option of `seawall drill` as a whole process, on a small system and on a large one.

In that system every service sends to one bus and reads from it, so the work of each entry point may
reach each database. That is the costliest shape for `--down`. Times are CPU seconds.
"""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import boto3
from moto.server import ThreadedMotoServer

from benchmarks import audit, shapes
from benchmarks.drill_command import CFN_LINT, DRILL, SEAWALL, measure
from benchmarks.report import show

SERVICES = (18, 98)  # which make 100 and 500 resources


def commands(services: int, folder: Path) -> dict[str, tuple[object, ...]]:
    template = shapes.written(shapes.services, services, folder)
    earlier = shapes.written(shapes.services, services - 1, folder)
    baseline = folder / f"{services}-baseline.json"
    drill = (*DRILL, template)
    measure(*drill, "--baseline", baseline, "--update-baseline")
    return {
        "The plain drill": drill,
        "--format json": (*drill, "--format", "json"),
        "--format sarif": (*drill, "--format", "sarif"),
        "--format markdown": (*drill, "--format", "markdown"),
        "--baseline": (*drill, "--baseline", baseline),
        "--down a database": (*drill, "--down", "Db0"),
        "--down a zone": (*drill, "--down", "zone:a"),
        "--down the region": (*drill, "--down", "region:eu-west-1"),
        "--rate": (*drill, "--rate", "Api=500"),
        "--against": (*drill, "--against", earlier),
        "seawall audit": (*SEAWALL, "audit", template),
        "cfn-lint": (*CFN_LINT, template),
    }


def by_option(folder: Path) -> None:
    small, large = (commands(services, folder) for services in SERVICES)
    rows = []
    for name in small:
        fewer, more = measure(*small[name])[0], measure(*large[name])[0]
        rows.append((name, f"{fewer:.1f}", f"{more:.1f}", f"{more / fewer:.1f}"))
    show("Options", ("Command", "100 resources", "500", "Growth"), rows)


def with_parameters(count: int, folder: Path) -> float:
    template, values = shapes.written(shapes.parameters, count, folder), folder / "values.json"
    timeouts = {f"Timeout{number}": "20" for number in range(count)}
    values.write_text(json.dumps({"Parameters": timeouts}))
    return measure(*DRILL, template, "--parameters", values)[0]


def deployed(stacks: int, endpoint: str) -> float:
    """Stacks of 50 resources on a moto server, whose own time is not counted."""
    template = audit.template(5)
    for entry in template["Resources"].values():
        if entry["Type"] == "AWS::Lambda::Function":
            # A timeout that the queue allows, or its mapping would not be played.
            entry["Properties"] |= {"Code": {"ZipFile": "code"}, "Timeout": 20}
    cloudformation = boto3.client("cloudformation", endpoint_url=endpoint)
    for number in range(stacks):
        name = f"of{stacks}-{number}"
        cloudformation.create_stack(StackName=name, TemplateBody=json.dumps(template))
    return measure(*DRILL, "--stack", f"of{stacks}-*", "--endpoint", endpoint)[0]


@contextmanager
def moto_server() -> Iterator[str]:
    # moto makes no alarms or queue policies, and says so for each.
    warnings.filterwarnings("ignore", "Tried to parse AWS")
    for name in ("moto", "werkzeug"):
        logging.getLogger(name).setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


def by_input(folder: Path) -> None:
    with moto_server() as endpoint:
        times = {
            "--parameters, with a value for each function": [
                with_parameters(count, folder) for count in (100, 500)
            ],
            "--stack": [deployed(stacks, endpoint) for stacks in (2, 10)],
        }
    rows = [
        (name, f"{fewer:.1f}", f"{more:.1f}", f"{more / fewer:.1f}")
        for name, (fewer, more) in times.items()
    ]
    show("Other inputs", ("Option", "100 resources", "500", "Growth"), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        by_option(Path(scratch))
        by_input(Path(scratch))


if __name__ == "__main__":
    main()
