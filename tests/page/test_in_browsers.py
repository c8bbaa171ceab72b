"""The HTML report, in Chromium and in Firefox."""

import base64
import io
import itertools
import json
import re

import pytest
from pypdf import PdfReader
from selenium.webdriver import ActionChains, Keys

from tests.audit.resources import queue
from tests.cli.command import seawall
from tests.drill_command.systems import without, written
from tests.drill_command.whole_systems import SAM, SHOP, TWO_ZONES
from tests.page import browsers
from tests.page.systems import (
    HEBREW_QUEUE,
    HEBREW_READER,
    LOGGED,
    LONG_NAME,
    ODD_NAME,
    WIDE_NAME,
    large_system,
    page_of,
    panels_in,
)

SMALL = without(large_system(), *(LONG_NAME.format(number) for number in range(1, 68)))
SMALL = {
    name: entry
    for name, entry in SMALL.items()
    if not name.startswith(("Logs", "Shipp", "Unwatched"))
}


@pytest.fixture(scope="module", params=[browsers.chromium, browsers.firefox])
def reader(request):
    with request.param() as driver:
        driver.set_window_size(1400, 1000)
        yield browsers.Reader(driver)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """The folder of the pages, with each one's template in a folder of its name."""
    folder = tmp_path_factory.mktemp("reports")
    mended = SMALL | {"Silent": queue("SharedDlq"), "Added": SMALL["LoudReader"]}
    (folder / "before").mkdir()
    written(folder / "before", SHOP, Transform=SAM)
    for name, system, options in (
        ("large", large_system(), ""),
        ("small", SMALL, ""),
        ("mended", mended, ""),
        ("zones", TWO_ZONES, ""),
        ("changed", SHOP | {"Jobs": queue(VisibilityTimeout=600)}, f"--against {folder}/before"),
    ):
        (folder / f"{name}.html").write_text(page_of(folder / name, system, options))
    return folder


@pytest.fixture
def large(reader, reports):
    """Like `small`, it may still show what an earlier test chose."""
    return reader.stay_on(reports / "large.html")


@pytest.fixture
def small(reader, reports):
    return reader.stay_on(reports / "small.html")


@pytest.fixture
def fresh(reader, reports):
    """The small system's report, just opened."""
    return reader.open(reports / "small.html")


@pytest.fixture(scope="module")
def small_json(reports):
    return json.loads(seawall(f"drill {reports}/small --format json").stdout)


def poison_timeline(page, delivery):
    page.choose(delivery)
    return page.texts("#chosen .story:last-of-type .timeline li")


# Is it safe?


def test_the_first_screen_of_a_large_system_has_the_verdict_and_the_worst_findings(reader, reports):
    large = reader.open(reports / "large.html")

    assert "for 154 deliveries" in large.one(".verdict").text
    assert large.one(".verdict strong").text == "✖ Fails"
    assert "Not covered: your code" in large.one(".verdict").text
    assert large.texts("#worst summary b") == ["Silent", "Counter's event In", "Loud"]
    for part in ("h1", ".verdict", "#worst .place", "#worst .fix", "#worst details:last-child b"):
        assert large.is_on_screen(part)
    assert len(large.texts("#results td .fails")) > 100
    assert large.run("return document.body.scrollHeight") < 4500


def test_it_explains_itself(small):
    assert small.one("h1").text == "small/template.json"
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", small.one("header time").text)
    shown = {text.split()[1].strip(",") for text in small.texts("#results td[data-heading]")}
    assert len(shown) == 6
    assert shown <= {text.split()[1] for text in small.texts("#key dt")}
    said = small.run("return document.body.textContent")
    assert not re.search(r"DrillFault|ChargeIn|ChargeRole|Permission(live|Stage)", said)


def test_results_go_by_harm_and_an_unknown_is_not_red(small):
    poisoned = small.texts("#results > table td[data-heading=Poison]")
    assert [text.split(" in ")[0] for text in poisoned] == [
        "✖ lost, nobody told (fails)",
        "■ blocked, nobody told (fails)",
        "✖ lost, told",
        "? untested",
    ]
    lost, untested = (small.one(f"#results td .{tone}") for tone in ("fails", "unknown"))
    assert lost.value_of_css_property("color") != untested.value_of_css_property("color")


def test_a_remedy_is_copied_as_it_is_in_the_json(fresh, small_json):
    fresh.one("#worst .copy").click()
    fresh.one("#search").click()
    ActionChains(fresh.driver).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()

    assert fresh.one("#search").get_property("value") == small_json["findings"][0]["fix"]


def test_a_comparison_opens_with_what_changed(reader, reports):
    page = reader.open(reports / "changed.html")

    assert "1 new or worse" in page.one("#changed").text
    assert "Change: held" in page.one("#worst details").text
    assert page.is_on_screen("#worst details")


# What does it look like?


def test_the_map_is_one_with_whole_names_and_no_log_subscriptions(large):
    names = large.texts("#drawing .box a > text:not(.caption)")

    assert len(large.texts("#viewport svg")) == 1
    assert len(names) == len(set(names))
    assert {LONG_NAME.format(67), WIDE_NAME, "ApiErrors", "ops@example.com"} <= set(names)
    assert not any(name.startswith("Logs") for name in names)
    assert f"{LOGGED} Logs::SubscriptionFilter" in large.texts("#map .fold")[0]


def test_no_box_overlaps_another_and_each_holds_its_text(large):
    script = """return [...document.querySelectorAll(".box")].map(box => [
        box.querySelector("rect").getBBox().width,
        ...[...box.querySelectorAll("a text")].map(text => text.getBBox()).map(b => b.x + b.width)
    ])"""
    assert all(max(texts) < width for width, *texts in large.run(script))
    assert not any(
        a["left"] < b["right"] and b["left"] < a["right"]
        for a, b in itertools.combinations(large.rectangles(".box rect"), 2)
        if a["top"] < b["bottom"] and b["top"] < a["bottom"]
    )


def test_search_leads_to_any_part(large):
    name = LONG_NAME.format(67)

    assert large.choose("preferences67").text.splitlines()[:2] == ["Close", name]
    assert large.texts(".box.chosen text:not(.caption)") == [name]
    assert large.is_on_screen(".box.chosen")


def test_the_browsers_own_search_finds_a_name_that_is_on_several_lines(fresh):
    fresh.run("getSelection().collapse(document.getElementById('viewport'), 0)")

    assert fresh.run("return find(arguments[0])", LONG_NAME.format(0))
    assert fresh.run("return getSelection().anchorNode.parentElement.closest('#drawing') !== null")


def test_arrows_differ_by_more_than_colour(small):
    styles = ("delivery.passes", "delivery.fails", "inferred", "failure", "watch", "notice")
    paths = [small.one(f"#drawing .arrow.{style} path") for style in styles]

    looks = {
        (path.value_of_css_property("stroke-dasharray"), path.value_of_css_property("stroke-width"))
        for path in paths
    }
    assert len(looks) == len(styles)
    marks = [small.one(f".legend .arrow.{tone} circle") for tone in ("passes", "accepted")]
    assert len({mark.value_of_css_property("stroke-dasharray") for mark in marks}) == 2


def test_the_map_zooms_and_moves(reader, reports):
    page = reader.open(reports / "small.html", "#map")
    [whole] = page.rectangles("#drawing")

    for _ in range(4):
        page.one("#zoom-in").click()
    [zoomed] = page.rectangles("#drawing")
    blank = page.run("""const view = document.getElementById("viewport").getBoundingClientRect();
        const [x, y] = [view.x + view.width / 2, view.y + view.height / 2];
        for (let aside = -200; ; aside += 10) {
            if (!document.elementFromPoint(x + aside, y).closest("a")) return aside;
        }""")
    drag = ActionChains(page.driver, duration=0)
    drag.move_to_element_with_offset(page.one("#viewport"), blank, 0).click_and_hold()
    drag.move_by_offset(0, 80).release().perform()

    assert zoomed["width"] > 2 * whole["width"]
    assert page.rectangles("#drawing")[0]["top"] == pytest.approx(zoomed["top"] + 80, abs=2)
    page.one("#fit").click()
    assert page.is_on_screen("#drawing")


def test_a_name_stays_text_and_nothing_is_fetched(small):
    assert small.choose("onerror").text.splitlines()[1] == ODD_NAME
    assert small.texts(".box.chosen text:not(.caption)") == [ODD_NAME]
    assert not small.texts("img, link, [src], a:not([href^='#'])")
    assert small.run("return performance.getEntriesByType('resource')") == []


def test_an_arrow_between_right_to_left_names_points_to_the_target(small):
    small.choose(f"{HEBREW_QUEUE} → {HEBREW_READER}")
    script = """const words = document.querySelector("#chosen h3").firstChild;
        return [0, words.length - 1].map(at => {
            const range = new Range();
            range.setStart(words, at);
            range.setEnd(words, at + 1);
            return range.getBoundingClientRect().left;
        })"""

    source, target = small.run(script)
    assert source < target


# What if this fails?


def test_a_click_on_a_part_shows_what_stops_what_waits_and_who_is_told(reader, reports):
    page = reader.open(reports / "small.html", "#map")

    ActionChains(page.driver, duration=0).click(page.one("[data-box^=orders-] rect")).perform()

    assert page.texts("#chosen h4.minor") == ["Stopped (1)", "Waiting (1)"]
    assert "First told, in 1m: ops@example.com" in page.one("#chosen").text
    assert page.texts("#chosen .path") == [
        "Api → Lookup → Orders (inferred)",
        "Api → Accept → Jobs (inferred) → Charge → Orders (inferred)",
    ]
    lit = page.texts("#drawing a.lit > text:not(.caption)")
    assert {"Jobs", "ApiErrors", "Topic", "ops@example.com"} <= set(lit)
    assert "Ping" not in lit
    assert "Jobs sends work to Charge" in " ".join(page.texts(".arrow.lit title"))


def test_a_zone_can_be_chosen(reader, reports):
    page = reader.open(reports / "zones.html")

    page.link("zone:a", within="#start").click()

    assert "Db" in page.texts(".box.chosen text:not(.caption)")
    assert "Interrupted (1)" in page.texts("#chosen h4")


def test_an_imported_topic_has_the_name_that_the_json_has(small, small_json):
    [poison] = [
        result
        for result in small_json["results"]
        if (result["target"], result["scenario"]) == ("WideReader", "poison")
    ]
    subscriber = poison["notices"][0]["subscriber"]

    assert "platform-alerts" in subscriber
    assert any(subscriber in line for line in poison_timeline(small, "→ WideReader"))
    assert small.one("#chosen").text.replace("\n", "").isprintable()


def test_a_queues_timeline_is_true_and_to_scale(small):
    lines = poison_timeline(small, "Silent → SilentReader")
    small.run("document.querySelector('#chosen .story:last-of-type').open = true")

    [retries] = [number for number, line in enumerate(lines) if "SilentReader failed" in line]
    assert re.match(r"0s to (4d|3d 23h)", lines[retries])
    assert small.texts("#chosen .story:last-of-type .ticks span") == ["0s", "2d", "4d"]
    track = small.rectangles("#chosen .story:last-of-type .track")[retries]
    bar = small.rectangles("#chosen .story:last-of-type .track i")[retries]
    assert bar["width"] == pytest.approx(track["width"], abs=10)


# Links


def test_a_link_means_the_same_after_another_row_is_fixed(reader, reports):
    before = panels_in((reports / "small.html").read_text())

    page = reader.open(reports / "mended.html", f"#{before['Loud → LoudReader']['anchor']}")
    assert page.one("#chosen h3").text == "Loud → LoudReader"
    assert page.is_on_screen("#chosen h3")
    page.choose("Jobs")
    assert page.run("return location.hash") == f"#{before['Jobs']['anchor']}"
    page.driver.back()
    assert page.one("#chosen h3").text == "Loud → LoudReader"


def test_a_link_to_a_finding_opens_it_or_says_that_it_is_gone(fresh, reports):
    script = "return [...document.querySelectorAll('.finding')].map(e => [e.innerText, '#' + e.id])"
    links = {
        text.split(":")[0].split()[-1]: link for text, link in reversed(fresh.run(script)) if text
    }

    fresh.open(reports / "mended.html", links["Loud"])
    assert fresh.one(".finding:target[open] summary b").text == "Loud"
    assert not fresh.one("#gone").is_displayed()
    fresh.open(reports / "mended.html", links["Silent"])
    assert fresh.is_on_screen("#gone")
    fresh.choose("Jobs")
    assert not fresh.one("#gone").is_displayed()


# However it is read


def test_it_works_by_keyboard(fresh):
    fresh.link("Map", within="nav").send_keys(Keys.ENTER)

    fresh.press(Keys.TAB, Keys.TAB, "orders", Keys.DOWN, Keys.ENTER)
    assert fresh.one("#chosen h3").text == "Orders"
    fresh.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert not fresh.texts("#chosen .story[open]")
    fresh.press(Keys.ESCAPE)
    assert fresh.one("#start").is_displayed()
    fresh.press("s")
    assert fresh.one("#matches").is_displayed()
    fresh.one("#fit").send_keys(Keys.SHIFT)
    assert not fresh.one("#matches").is_displayed()

    [before] = fresh.rectangles("#drawing")
    fresh.one("#viewport").send_keys("+")
    assert fresh.rectangles("#drawing")[0]["width"] > before["width"]
    fresh.press(Keys.TAB, Keys.ENTER)
    first, second, *_ = fresh.texts(".box text:not(.caption)")
    assert fresh.one("#chosen h3").text == first
    fresh.press(Keys.ESCAPE, Keys.TAB, Keys.ENTER)
    assert fresh.one("#chosen h3").text == second


def test_on_a_phone_nothing_is_cut_off(reader, reports):
    page = reader.open_in_frame(reports / "small.html", 390)

    assert page.run("return document.documentElement.scrollWidth") <= 390
    cells = page.rectangles("#results > table td .fails, .verdict, #worst .fix")
    assert all(cell["width"] > 0 and cell["right"] <= 390 for cell in cells)
    page.choose("Counter")
    assert page.is_on_screen(".box.chosen")
    assert page.is_on_screen("#chosen h3")


def test_on_paper_every_fold_is_open_and_nothing_is_cut_off(fresh, small_json):
    fresh.choose("Ping")
    pages = PdfReader(io.BytesIO(base64.b64decode(fresh.driver.print_page()))).pages
    printed = "".join("".join(page.extract_text().split()) for page in pages)

    wanted = [finding["rule"] for finding in small_json["findings"]]
    wanted += ["blocked, nobody told", "Poison", "LoudErrors", small_json["assumptions"][-1]]
    assert "Close" not in printed
    assert [words for words in wanted if "".join(words.split()) not in printed] == []


def test_without_scripts_the_findings_and_tables_can_be_read(reader, reports, small_json):
    plain = reports / "plain.html"
    plain.write_text(re.sub(r"(?s)<script.*?</script>", "", (reports / "small.html").read_text()))
    page = reader.open(plain)

    assert page.texts(".finding .fix") == [finding["fix"] for finding in small_json["findings"]]
    assert len(page.texts("#results td[data-heading]")) == len(small_json["results"])
    page.one("#outages summary").click()
    assert "1 stopped and 1 waiting" in page.one("#outages table").text
    assert page.one("#drawing").is_displayed()
    assert not page.one("#search").is_displayed()


def test_every_colour_of_text_is_legible(fresh):
    script = """const rules = [...document.styleSheets[0].cssRules];
        const dark = rules.find(rule => rule.conditionText?.includes("color-scheme: dark"));
        if (arguments[0] === "dark") dark.media.mediaText = "screen";
        const colours = (selector, name) => [...document.querySelectorAll(selector)]
            .map(element => getComputedStyle(element)[name]);
        return [
            colours("body, a, .quiet, .warning, td span, .verdict strong", "color"),
            [...colours("body, .verdict", "backgroundColor"), ...colours(".box rect", "fill")],
        ]"""
    for scheme in ("light", "dark"):
        inks, grounds = fresh.run(script, scheme)

        assert (luminance(grounds[0]) < 0.1) == (scheme == "dark")
        for ink, ground in itertools.product(set(inks), set(grounds)):
            darker, lighter = sorted((luminance(ink), luminance(ground)))
            assert (lighter + 0.05) / (darker + 0.05) >= 4.5, (ink, ground)


def luminance(colour):
    """https://www.w3.org/TR/WCAG22/#dfn-relative-luminance"""
    shares = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
    red, green, blue = (
        share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
