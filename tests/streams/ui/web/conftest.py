import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

import geosim
from tests.browser import chromium
from tests.installing import installing
from tests.naive import SECRET
from tests.served import TOKENS, served

expect.set_options(timeout=60_000)


@pytest.fixture
def data(tmp_path):
    """150 homes of two devices, phone-N and tablet-N, and a cafe that the first three phones share."""
    visits = [(f"{kind}-{n}", f"home-{n}") for n in range(150) for kind in ("phone", "tablet")]
    visits += [(f"phone-{n}", "cafe") for n in range(3)]
    devices, places = zip(*visits, strict=True)
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        store.ingest(pa.table({"device_id": devices, "place": places}))
        store.seed("phones", [f"phone-{n}" for n in range(150)], metric="count_w")
    (tmp_path / "store" / "audit.log").unlink()
    return tmp_path / "store"


@pytest.fixture
def local(data, tmp_path):
    with served(tmp_path, "serve", "--data", data) as server:
        yield server


@pytest.fixture
def guarded(data, tmp_path):
    with served(tmp_path, "serve", "--data", data, **TOKENS) as server:
        yield server


@pytest.fixture(scope="module")
def browser(pytestconfig):
    with installing(pytestconfig):
        path = chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """Fails its test on a script's error, a breach of the page's policy, or a request to anywhere else."""
    page, faults = browser.new_page(viewport={"width": 1360, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
    yield page
    page.close()
    assert not faults
