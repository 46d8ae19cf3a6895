"""Browsers that can reach no host, at the widths of a laptop and of a phone."""

import os
import shutil

import pytest


def chromium(webdriver, profile):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Chromium and chromedriver")
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={profile}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in flags:
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox(webdriver, profile):
    binary = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (binary and shutil.which("geckodriver")):
        pytest.skip("needs Firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.trr.mode", 5)
    options.set_preference("network.proxy.type", 0)
    service = webdriver.FirefoxService(
        shutil.which("geckodriver"), service_args=["--profile-root", str(profile)]
    )
    return webdriver.Firefox(options, service)


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    with request.param(webdriver, tmp_path_factory.mktemp("profile")) as driver:
        driver.set_window_size(1400, 1100)
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page in a frame, since a browser's own window cannot be as narrow as a phone."""

    def open_page(page, width=1200):
        outer = tmp_path / "outer.html"
        outer.write_text(f'<iframe src="{page.absolute().as_uri()}" width={width} height=700 frameborder=0>')
        browser.get(outer.as_uri())
        browser.switch_to.frame(0)
        return browser

    return open_page
