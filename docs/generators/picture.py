"""Remakes the README's picture from the order service's report. It needs Chromium."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.app import PRODUCTION, run_app
from tests.page import browsers

PICTURE = Path(__file__).parents[1] / "report.png"
SCREEN = {"width": 1800, "height": 900, "deviceScaleFactor": 1, "mobile": False}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, browsers.chromium() as driver:
        run_app(Path(folder, "cdk.out"), PRODUCTION).check_returncode()
        report = Path(folder, "report.html")
        with report.open("w") as page:
            command = [sys.executable, "-m", "seawall.cli", "drill", "cdk.out", "--format", "html"]
            subprocess.run(command, cwd=folder, stdout=page, check=True)
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", SCREEN)
        reader = browsers.Reader(driver).open(report)
        reader.choose("pay.example.com")
        reader.one("#search").clear()
        reader.one("#fit").click()
        reader.one(".explorer").screenshot(str(PICTURE))


if __name__ == "__main__":
    main()
