"""Runs app.py once for each variant named, and writes FOLDER/VARIANT.out.

    python -m tests.synthesize FOLDER VARIANT...

One process does them all, since loading CDK and its validator takes far longer than a synth.
"""

import gc
import runpy
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

from aws_cdk import App

from tests.app import ROOT, VARIANTS, app_context

gc.disable()
folder, *variants = sys.argv[1:]
for variant in variants:
    outdir = str(Path(folder, f"{variant}.out"))
    with patch("aws_cdk.App", partial(App, outdir=outdir, context=app_context(VARIANTS[variant]))):
        runpy.run_path(str(ROOT / "app.py"))
