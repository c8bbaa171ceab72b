"""`seawall drill`."""

import argparse
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from seawall.cli import checks, output
from seawall.cli.progress import progress
from seawall.extras import require

if TYPE_CHECKING:
    from seawall.drill.run import Drilled

SUMMARY = "Break each part in turn, and show where the work goes and who is told. Works offline."


def _parser() -> argparse.ArgumentParser:
    formats = ("text", "json", "sarif", "markdown", "html")
    parser = checks.parser_for("drill", SUMMARY, formats=formats, fail_on="warning")
    add = parser.add_argument_group("the drill").add_argument
    add(
        "--down",
        metavar="WHAT",
        action="append",
        default=[],
        help="Break one thing for every entry point: a resource, a host, zone:NAME or region:NAME.",
    )
    add(
        "--outage",
        metavar="TIME",
        default="30m",
        help="How long each target is down, as in 90s or 1h30m. Default: 30m.",
    )
    add(
        "--told-within",
        metavar="TIME",
        default="2h",
        help="How soon someone has to be told of a failure. Default: 2h.",
    )
    add(
        "--rate",
        metavar="NAME=N",
        action="append",
        default=[],
        help="How much work comes each second at an entry point, a route, a queue or a stream. "
        "Each outage then shows its backlog. Repeatable.",
    )
    add(
        "--duration",
        metavar="NAME=TIME",
        action="append",
        default=[],
        help="How long one invocation of a function or a worker takes, as in 200ms. Repeatable. "
        "Default: 1s.",
    )
    add("--table", action="store_true", help="Also print every result, call and assumption.")
    return parser


def run(arguments: Sequence[str]) -> int:
    """Drill as the arguments say, and return the exit status."""
    options = checks.parse(_parser(), arguments)
    if len(options.down) > 1:
        output.fail("--down takes one thing. Run the drill once for each")
    if options.down and options.update_baseline:
        output.fail("--update-baseline writes every finding, so it cannot go with --down")
    if options.format == "html":
        require("html")
    from seawall.audit import Severity
    from seawall.cli.drill.wording import PASSED_OVER

    drilled = _drill(options)
    report = drilled.report
    checks.print_unread(report, PASSED_OVER, in_full=options.show_unknowns)
    report = checks.with_baseline(report, options)
    fails = report.fails_on(Severity(options.fail_on))
    _print(drilled._replace(report=report), options, fails=fails)
    if report.problems:
        return output.UNUSABLE
    return output.FAILED if fails else 0


def _drill(options: argparse.Namespace) -> "Drilled":
    from seawall.cli.inputs import Side, read_sides
    from seawall.drill.run import drill_inputs
    from seawall.drill.settings import (
        ArgumentError,
        LoadError,
        Settings,
        SubjectError,
        durations_in,
        name_in,
        rates_in,
        seconds_in,
    )

    try:
        outage = seconds_in("--outage", options.outage)
        told_within = seconds_in("--told-within", options.told_within)
        down = name_in("--down", next(iter(options.down), None))
        rates = rates_in("--rate", _by_name("--rate", "NAME=N", options.rate))
        durations = durations_in(
            "--duration", _by_name("--duration", "NAME=TIME", options.duration)
        )
    except ArgumentError as error:
        output.fail(str(error))
    selection = checks.selection_in(options)

    def drilled(side: Side, *, is_before_change: bool = False) -> "Drilled":
        settings = Settings(
            outage,
            told_within,
            side.parameters,
            selection,
            down,
            is_before_change,
            rates,
            durations,
        )
        try:
            with progress("Drilling") as advance:
                return drill_inputs(side.inputs, settings, advance)
        except SubjectError as error:
            checks.print_problems(side.inputs.problems)
            output.fail(f"--{error}" if isinstance(error, LoadError) else f"--down: {error}")

    after, before = read_sides(options, selection)
    if before is None:
        return drilled(after)
    from seawall.drill.comparison import compared

    later = drilled(after)
    earlier = drilled(before, is_before_change=True)
    return later._replace(report=compared(earlier.report, later.report, selection))


def _by_name(option: str, form: str, pairs: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        name, _, value = pair.rpartition("=")
        if not name.strip():
            output.fail(f"{option} takes {form}, not {pair!r}")
        if name in values:
            output.fail(f"{option} is given twice for {name}")
        values[name] = value
    return values


def _print(drilled: "Drilled", options: argparse.Namespace, *, fails: bool) -> None:
    report = drilled.report
    if options.format == "json":
        from seawall.cli.drill.document import as_json

        output.print_json(as_json(report, fails=fails))
    elif options.format == "sarif":
        from seawall.audit.sarif import as_sarif

        output.print_json(as_sarif(report))
    elif options.format == "markdown":
        from seawall.cli.drill.markdown import as_markdown

        markdown = as_markdown(report, drilled.apps)
        sys.stdout.buffer.write(markdown.encode())  # UTF-8, whatever the shell's is
    elif options.format == "html":
        from seawall.cli.drill.page import as_html

        with progress("Taking each part down") as advance:
            page = as_html(drilled, options.paths, datetime.now(UTC), fails=fails, progress=advance)
        print(page)
    elif report.templates:
        from seawall.cli.drill.text import print_report

        # A backlog that does no harm has no finding, so only the table shows it.
        with_table = options.table or bool(options.rate)
        print_report(report, with_table=with_table, show_unknowns=options.show_unknowns)
