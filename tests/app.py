"""Runs app.py as the CDK CLI does."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The feature flags alone, so that your own settings in cdk.json break no test.
CDK_CONTEXT = {
    key: value
    for key, value in json.loads((ROOT / "cdk.json").read_text())["context"].items()
    if not key.lower().startswith("seawall:")
}

SANDBOX = {"alert_email": "oncall@example.com"}
PRODUCTION = {
    **SANDBOX,
    "stage": "production",
    "domain_name": "shop.example.com",
    "hosted_zone_id": "Z0123456789ABCDEFGHIJ",
    "payments_url": "https://pay.example.com/charges",
}
EXTRAS = {
    "ticket_email": "team@example.com",
    "dns_ttl": "10",
    "mesh": "true",
    "experiments": "true",
    "primary_region": "eu-west-1",
    "secondary_region": "eu-central-1",
}
VARIANTS = {
    "sandbox": SANDBOX,
    "production": PRODUCTION,
    "sandbox-extras": SANDBOX | EXTRAS,
    "production-extras": PRODUCTION | EXTRAS,
}


def as_context(settings: dict[str, str]) -> dict[str, str]:
    return {f"seawall:{name}": value for name, value in settings.items()}


def app_context(settings: dict[str, str]) -> dict[str, object]:
    return {**CDK_CONTEXT, **as_context(settings), "aws:cdk:enable-path-metadata": True}


def run_app(outdir: Path | str, settings: dict[str, str]) -> subprocess.CompletedProcess[str]:
    context = app_context(settings)
    env = os.environ | {"CDK_OUTDIR": str(outdir), "CDK_CONTEXT_JSON": json.dumps(context)}
    return subprocess.run(
        [sys.executable, "app.py"], cwd=ROOT, env=env, capture_output=True, text=True, timeout=600
    )


def templates(assembly):
    """By stack name, without the Seawall-STAGE- in front."""
    return {
        path.name.removesuffix(".template.json").split("-", 2)[2]: json.loads(path.read_text())
        for path in sorted(assembly.glob("*.template.json"))
    }


def resources(template, kind):
    found = template.get("Resources", {}).items()
    return {id: each for id, each in found if each["Type"] == f"AWS::{kind}"}


def properties(template, kind):
    return [each.get("Properties", {}) for each in resources(template, kind).values()]
