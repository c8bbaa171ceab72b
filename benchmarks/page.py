"""The HTML report of 500 resources: its time, its size, and how soon it answers a click.

It needs Chromium. Times are CPU seconds, but for the click.
"""

import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks import shapes
from benchmarks.drill_command import DRILL, copies, measure
from benchmarks.report import show
from seawall.drill.run import drill_inputs
from seawall.drill.settings import Settings
from seawall.drill.what_if import what_ifs
from seawall.model.loaders import load
from tests.page import browsers

# Clicks each box in turn, and waits for the frame that shows its panel.
SLOWEST_CLICK = """
const [done] = arguments;
(async () => {
    let slowest = 0;
    for (const link of document.querySelectorAll("#start a, .box a")) {
        const start = performance.now();
        link.dispatchEvent(new MouseEvent("click", { bubbles: true, cancelable: true }));
        await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
        slowest = Math.max(slowest, performance.now() - start);
    }
    done(slowest);
})();
"""


def outages(template: Path) -> tuple[int, float]:
    """How many things can go down, and the time of their `--down` runs beyond one plain drill."""
    apps = drill_inputs(load([template]), Settings()).apps
    start = time.process_time()
    count = sum(1 for _ in what_ifs(apps))
    return count, time.process_time() - start


def row(template: Path, reader: browsers.Reader) -> tuple[str, ...]:
    plain, page = (measure(*DRILL, template, "--format", form)[0] for form in ("text", "html"))
    count, seconds = outages(template)
    report = template.with_suffix(".html")
    with report.open("w") as file:
        subprocess.run([*DRILL, template, "--format", "html"], stdout=file, check=False)
    click = reader.open(report).driver.execute_async_script(SLOWEST_CLICK)
    size = report.stat().st_size / 1e6
    return f"{plain:.1f}", f"{count} in {seconds:.1f}", f"{page:.1f}", f"{size:.1f}", f"{click:.0f}"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, browsers.chromium() as driver:
        driver.set_window_size(1400, 1000)
        driver.set_script_timeout(300)
        folder, reader = Path(scratch), browsers.Reader(driver)
        rows = [
            ("Separate pipelines", *row(copies(56, folder), reader)),
            ("All connected", *row(shapes.written(shapes.services, 98, folder), reader)),
        ]
    headings = ("System", "Plain drill", "Outages", "Report", "MB", "Slowest click, ms")
    show("The HTML report", headings, rows)


if __name__ == "__main__":
    main()
