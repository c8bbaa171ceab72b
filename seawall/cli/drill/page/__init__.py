"""A drill's report as one HTML file that fetches nothing.

The drill works out every result beforehand. The page's script only shows the one that is chosen.
"""

import base64
import hashlib
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from seawall.audit import wording as finding_words
from seawall.cli.drill import system_words, wording
from seawall.cli.drill.page import overview, shapes
from seawall.cli.drill.page.drawing import drawing_of
from seawall.cli.drill.page.index import Index
from seawall.cli.drill.page.panels import panels_of
from seawall.cli.drill.page.sharing import shared
from seawall.cli.drill.page.text import legible
from seawall.drill.run import Drilled
from seawall.text import plural


def as_html(
    drilled: Drilled,
    paths: Sequence[str],
    made_at: datetime,
    *,
    fails: bool,
    progress: Callable[[int, int], object] | None = None,
) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: legible(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    index = Index(drilled, paths, progress)
    script = _read("map.js") + _read("panel.js") + _read("page.js")
    page = environment.get_template("page.html").render(
        drilled=drilled,
        report=drilled.report,
        fails=fails,
        name=overview.system_name(drilled, paths),
        made_at=made_at,
        index=index,
        drawing=drawing_of(index),
        panels=shared(panels_of(index)),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=_read("page.css") + _read("map.css"),
        finding_words=finding_words,
        overview=overview,
        plural=plural,
        shapes=shapes,
        system_words=system_words,
        wording=wording,
    )
    # ASCII survives whatever encoding a shell gives to the redirected output.
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="ascii")
