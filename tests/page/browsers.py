"""Starts Chromium or Firefox with no way to the network, and drives a report in it."""

import itertools
import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

CHROMIUM_FLAGS = (
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
)
FIREFOX_SETTINGS = {
    "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def installed(*names: str) -> str:
    path = next(filter(None, map(shutil.which, names)), None)
    return path or pytest.skip(f"{names[0]} is not installed")


def chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium", "google-chrome")
    for flag in (*CHROMIUM_FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr", "firefox")
    options.add_argument("--headless")
    for name, value in FIREFOX_SETTINGS.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(installed("geckodriver")))


class Reader:
    """A person with a report open."""

    def __init__(self, driver: webdriver.Remote) -> None:
        self.driver = driver
        self.run = driver.execute_script
        self._visits = itertools.count()

    def open(self, file: Path, anchor: str = "") -> "Reader":
        if anchor:  # Firefox's driver does not wait for a page whose anchor is that of the last.
            self.driver.get("about:blank")
        # A new query keeps the browser from restoring the last visit's scrolling and typing.
        self.driver.get(f"{file.as_uri()}?{next(self._visits)}{anchor}")
        return self

    def stay_on(self, file):
        """Open a report only if another is open, since loading is most of what a test costs."""
        return self if self.driver.current_url.startswith(file.as_uri()) else self.open(file)

    def open_in_frame(self, file, width):
        """Firefox has no window as narrow as a phone."""
        host = file.with_name("frame.html")
        host.write_text(f'<iframe src="{file.name}" width="{width}" height="750"></iframe>')
        self.open(host).driver.switch_to.frame(0)
        return self

    def one(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def link(self, text, within="body"):
        return self.one(within).find_element(By.LINK_TEXT, text)

    def texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent.trim())"
        )
        return self.run(script, selector)

    def rectangles(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
            .map(element => element.getBoundingClientRect().toJSON())"""
        return self.run(script, selector)

    def is_on_screen(self, selector):
        """Whether all of it can be seen without scrolling."""
        [box, *_] = self.rectangles(selector)
        height, width = self.run("return [innerHeight, innerWidth]")
        is_inside = box["top"] >= -1 and box["bottom"] <= height and box["right"] <= width
        return is_inside and box["left"] >= 0 and box["height"] > 0

    def choose(self, words: str) -> WebElement:
        """Paste the words into the search box, which costs less than typing, and press Enter."""
        search = self.one("#search")
        self.run("arguments[0].value = arguments[1]", search, words)
        self.run("arguments[0].dispatchEvent(new Event('input'))", search)
        search.send_keys(webdriver.Keys.ENTER)
        return self.one("#chosen")

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
