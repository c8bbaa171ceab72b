"""`seawall drill` as a whole process: by size, by fan-out, and beside cfn-lint.

`python -m benchmarks.drill_command PATH...` times the drill, the audit and the fix beside cfn-lint
on each template at those paths.

Times are CPU seconds, so that other work on the machine changes them little.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import shapes
from benchmarks.report import show
from seawall.model.loaders import load
from tests.app import SANDBOX, run_app

EXAMPLE = Path(__file__).parents[1] / "examples/shop.yaml"
SEAWALL = (sys.executable, "-m", "seawall.cli")
DRILL = (*SEAWALL, "drill")
CFN_LINT = (str(Path(sys.executable).with_name("cfn-lint")),)
COMMANDS = {"drill": (), "audit": (), "fix": ("--email", "oncall@example.com")}


def copies(count: int, folder: Path) -> Path:
    """The example many times over in one template, with an API route to each function."""
    [template] = load([EXAMPLE]).templates
    written: dict[str, Any] = json.loads(json.dumps(template.written))
    code = {"Runtime": "nodejs22.x", "Handler": "index.handler", "InlineCode": "-"}
    resources: dict[str, Any] = {}
    for number in range(count):
        text = json.dumps(written)
        for name in written:
            text = text.replace(f'"{name}"', f'"{name}{number}"')
            text = text.replace(f'"{name}.', f'"{name}{number}.')
        resources |= json.loads(text)
        route = {"Type": "HttpApi", "Properties": {"Method": "post", "Path": f"/orders/{number}"}}
        resources[f"Packer{number}"]["Properties"]["Events"]["Call"] = route
    document = {"Transform": "AWS::Serverless-2016-10-31", "Globals": {"Function": code}}
    path = folder / f"{count}.json"
    path.write_text(json.dumps(document | {"Resources": resources}))
    return path


def measure(*command: object) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    words = [str(word) for word in command]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    is_ours = command[: len(SEAWALL)] == SEAWALL
    if process.returncode < 0 or (is_ours and process.returncode > 1):
        print(f"{' '.join(words)} exited with {process.returncode}", file=sys.stderr)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def by_size(folder: Path) -> None:
    orders = folder / "cdk.out"
    run_app(orders, SANDBOX).check_returncode()
    cases: list[tuple[str, Path, tuple[str, ...]]] = [
        ("examples/shop.yaml", EXAMPLE, ()),
        ("The same, with an outage of 15 days", EXAMPLE, ("--outage", "15d")),
        ("The order service", orders, ()),
        ("The same, with an outage of 15 days", orders, ("--outage", "15d")),
        ("504 resources, 224 deliveries", copies(56, folder), ()),
        ("5,040 resources, 2,240 deliveries", copies(560, folder), ()),
    ]
    rows = []
    for name, path, options in cases:
        seconds, megabytes = measure(*DRILL, path, *options)
        rows.append((name, f"{seconds:.1f}", f"{megabytes:.0f}"))
    show("seawall drill", ("Input", "Seconds", "Peak MB"), rows)


def by_fan_out(folder: Path) -> None:
    rows = []
    for name, shape in shapes.FAN_OUTS.items():
        paths = [shapes.written(shape, count, folder) for count in (100, 200)]
        fewer, more = (measure(*DRILL, path)[0] for path in paths)
        share = fewer / measure(*CFN_LINT, paths[0])[0]
        rows.append((name, f"{fewer:.1f}", f"{more:.1f}", f"{share:.2f}"))
    show("Fan-out", ("Shape", "100", "200", "Share of cfn-lint's time, at 100"), rows)


def beside_cfn_lint(templates: list[Path]) -> None:
    """Seawall follows nested stacks, so cfn-lint is given their files too."""
    shares: dict[str, list[tuple[float, Path]]] = {name: [] for name in COMMANDS}
    for path in templates:
        files = [template.path for template in load([path]).templates]
        lint = measure(*CFN_LINT, *files)[0]
        for name, options in COMMANDS.items():
            shares[name].append((measure(*SEAWALL, name, path, *options)[0] / lint, path))
    rows = []
    for name, found in shares.items():
        median = statistics.median(share for share, _ in found)
        slow = sum(share > 0.5 for share, _ in found)
        worst, path = max(found)
        rows.append((name, f"{median:.2f}", slow, f"{worst:.2f}", "/".join(path.parts[-3:])))
    title = f"Share of cfn-lint's time, on {len(templates)} templates"
    show(title, ("Command", "Median", "Over 0.5", "Worst", "On"), rows)


def main(paths: list[str]) -> None:
    if paths:
        templates = [template.path for template in load(paths).templates]
        if not templates:
            raise SystemExit(f"No template was found in {', '.join(paths)}.")
        beside_cfn_lint(templates)
        return
    with tempfile.TemporaryDirectory() as scratch:
        by_size(Path(scratch))
        by_fan_out(Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
