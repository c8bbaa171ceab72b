"""The HTML report, in a real browser."""

import itertools
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.audit.resources import mapping, queue
from tests.cli.command import seawall
from tests.drill_command.systems import FUNCTION, SAFE_QUEUE, written

FLAGS = (
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
    "--window-size=1200,800",
)
RECTANGLES = """
return [...document.querySelectorAll("figure rect")].map(rect => {
    const box = rect.getBoundingClientRect();
    const text = rect.nextElementSibling.getBoundingClientRect();
    return {left: box.left, right: box.right, top: box.top, bottom: box.bottom, text: text.width};
})
"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


@pytest.fixture
def page(browser, tmp_path):
    def show(resources):
        report = tmp_path / "report.html"
        report.write_text(seawall(f"drill {written(tmp_path, resources)} --format html").stdout)
        browser.get(report.as_uri())
        return browser

    return show


def test_the_map_leads_to_each_timeline(page):
    browser = page(SAFE_QUEUE | {"Bare": queue(), "Reader": mapping("Bare")})

    labels = browser.find_elements(By.CSS_SELECTOR, "figure a text")
    assert [each.text.split(",")[0] for each in labels] == ["✖ lost", "◆ held"]
    labels[1].click()
    article = browser.find_element(By.CSS_SELECTOR, "article:target")
    assert article.find_element(By.TAG_NAME, "h3").text == "Queue → Function"
    assert "notified" not in article.text
    article.find_elements(By.TAG_NAME, "summary")[2].click()
    steps = [each.text for each in article.find_elements(By.CSS_SELECTOR, "[open] li")]
    assert any(step.startswith("2m 30s") and "to its DLQ" in step for step in steps)
    assert any("notified ops@example.com" in step for step in steps)


def test_a_name_stays_text_and_nothing_is_fetched(page):
    name = "<img src=x></svg><b>é"

    browser = page(FUNCTION | {name: queue(), "Mapping": mapping(name)})

    assert browser.find_element(By.CSS_SELECTOR, ".part text").text == name
    assert browser.find_element(By.TAG_NAME, "h3").text == f"{name} → Function"
    assert not browser.find_elements(By.CSS_SELECTOR, "img, script, link, [src]")


def test_nothing_on_a_large_map_overlaps_or_overflows(page):
    system = {"Role": FUNCTION["Role"]}
    for n in range(75):
        reader = mapping(f"Jobs{n}", FunctionName={"Ref": f"Worker{n // 5}"})
        system |= {f"Jobs{n}": queue(f"Dlq{n}"), f"Dlq{n}": queue(), f"Reader{n}": reader}
        system[f"Worker{n}"] = FUNCTION["Function"]

    browser = page(system)

    boxes = browser.execute_script(RECTANGLES)
    assert len(boxes) == 75 * 3 + 15
    assert all(box["text"] < box["right"] - box["left"] for box in boxes)
    assert not any(
        a["left"] < b["right"] and b["left"] < a["right"]
        for a, b in itertools.combinations(boxes, 2)
        if a["top"] < b["bottom"] and b["top"] < a["bottom"]
    )
    assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
