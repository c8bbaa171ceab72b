"""`seawall fix` beside `seawall drill` on the same template, as whole processes."""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.drill_command import EXAMPLE, copies
from benchmarks.report import show

RUNS = 3


def seconds(*arguments: object) -> float:
    """The processor time of one run."""
    command = [sys.executable, "-m", "seawall.cli", *map(str, arguments)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode > (arguments[0] == "drill"):
        raise SystemExit(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def row(name: str, path: Path, folder: Path) -> tuple[str, ...]:
    drill = statistics.median(seconds("drill", path) for _ in range(RUNS))
    fix = statistics.median(seconds("fix", path, "--email", "a@example.com") for _ in range(RUNS))
    mended = Path(shutil.copy(path, folder / f"mended{path.suffix}"))
    seconds("fix", mended, "--email", "a@example.com", "--write")
    again = statistics.median(seconds("drill", mended) for _ in range(RUNS))
    return name, f"{fix:.2f}", *(f"{time:.2f} ({fix / time:.1f}x)" for time in (drill, again))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [
            row("examples/shop.yaml", EXAMPLE, folder),
            row("5 copies of it, 20 deliveries", copies(5, folder), folder),
            row("14 copies, which fill a stack once mended", copies(14, folder), folder),
        ]
    show("seawall fix", ("Input", "Fix, s", "Drill before it", "Drill after it"), rows)


if __name__ == "__main__":
    main()
