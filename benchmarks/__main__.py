"""Runs every benchmark, or those named: python -m benchmarks [NAME...]

The name `commands` stands for those of `seawall drill`, `seawall audit` and `seawall fix`.
"""

import compileall
import os
import subprocess
import sys
from pathlib import Path

NAMES = (
    "synth",
    "safeguards",
    "recovery",
    "runtime",
    "shared_breaker",
    "cold_import",
    "audit",
    "dlq",
    "drill_command",
    "options",
    "page",
    "drills",
    "fix",
    "ministack_parity",
)
GROUPS = {"commands": ("drill_command", "options", "audit", "fix")}
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "CDK_DISABLE_CLI_TELEMETRY": "true",
}

# An installed package is compiled, as the peers are. A checkout may not be.
compileall.compile_dir(Path(__file__).parents[1] / "seawall", quiet=1)
env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | OFFLINE
chosen = [name for asked in sys.argv[1:] for name in GROUPS.get(asked, (asked,))]
failed = [
    name
    for name in chosen or NAMES
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], env=env).returncode
]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
