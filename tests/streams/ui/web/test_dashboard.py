import csv
import re

import pyarrow as pa
from playwright.sync_api import expect

import geosim
from tests.naive import SECRET, key
from tests.served import ADMIN, READER, call, served

PAGES = "Campaigns", "Neighbours", "Drops", "Graph health", "State and privacy", "Cities", "Overview"


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.get_by_role("progressbar")).to_have_count(0)


def figure(page, name):
    return page.locator(".figure", has=page.get_by_text(name, exact=True)).first.locator("b")


def test_the_demo_shows_live_updates_and_turns_a_list_into_an_audience(page, tmp_path):
    with served(tmp_path, "demo", "--devices", 10_000) as demo:
        page.goto(demo.url)
        expect(page.locator("#health")).to_contain_text("Healthy")
        expect(page.locator("#tail tr.fresh .pairs a").first).to_be_visible()
        expect(figure(page, "Visits")).to_have_text(re.compile(r"^[5-9]\d,\d\d\d$"))

        page.get_by_text("Turn a customer list into an audience").click()
        page.get_by_role("button", name="Use the sample list").click()
        expect(figure(page, "Rows read")).to_have_text("2,002")
        expect(page.get_by_role("img", name="Audience size").locator("canvas")).to_be_visible()
        with page.expect_download() as saved:
            page.get_by_role("button", name="Export the audience").click()
        members = list(csv.DictReader(saved.value.path().read_text().splitlines()))
        assert len(members) > 100
        assert all(re.fullmatch("[0-9a-f]{16}", one["device"]) and float(one["strength"]) > 0 for one in members)

        for name in "Drops", "Graph health", "Cities":
            visit(page, name)
            expect(page.locator("main canvas").first).to_be_visible()
        expect(page.locator("main")).to_contain_text("Where people from New York")
        visit(page, "Overview")
    assert demo.process.returncode == 0
    assert re.search(r"seed [0-9a-f]{16} -> [0-9a-f]{16}", demo.log.read_text())


def test_a_neighbourhood_is_drawn_and_explained_with_no_raw_id_in_a_url(page, local):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{local.url}/#neighbours?metric=count_w")
    page.get_by_label("Device").fill("phone-1")
    page.get_by_role("button", name="Look up").click()
    expect(page.locator("#why")).to_contain_text(f"{key('tablet-1')} shares 1 location, for a count_w of 2.176")
    expect(page.locator("main canvas")).to_be_visible()
    page.get_by_role("row", name=key("phone-2")).get_by_role("button", name="Explain").click()
    expect(page.locator("#why")).to_contain_text(f"{key('phone-2')} shares 1 location, for a count_w of 2.000")
    page.get_by_label("Metric").select_option("count")
    expect(page.locator("#why")).to_contain_text("for a count of 1.000")
    assert key("phone-1") in page.url
    assert not [url for url in [*urls, page.url] if "phone" in url]

    page.on("dialog", lambda dialog: dialog.accept())
    visit(page, "State and privacy")
    page.get_by_label("Raw ids to forget").fill("tablet-1")
    page.get_by_role("button", name="Forget").click()
    expect(page.get_by_role("row", name="/api/forget")).to_contain_text(key("tablet-1"))
    assert key("tablet-1") not in call(local.port, "/api/updates").text


def test_users_text_stays_text_and_a_small_audience_is_refused(page, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        store.ingest(pa.table({"device_id": ["a1", "b2", ""], "place": ["home"] * 3}))
    (tmp_path / "list.txt").write_text("a1\n")
    with served(tmp_path, "serve", "--data", tmp_path / "store") as server:
        page.goto(f"{server.url}/#campaigns")
        page.get_by_label("Customer list").set_input_files(tmp_path / "list.txt")
        page.get_by_label("Campaign", exact=True).fill(markup)
        page.get_by_role("button", name="Upload seeds").click()
        expect(page.get_by_role("heading", name=markup)).to_be_visible()
        page.get_by_role("button", name="Export the audience").click()
        expect(page.get_by_role("alert")).to_contain_text("an export needs 100")
        page.get_by_label("Minimum strength", exact=True).fill("5")
        page.get_by_role("button", name="Apply").click()
        expect(figure(page, "Audience")).to_have_text("0")
        page.get_by_label("Minimum strength", exact=True).fill("0")
        page.get_by_role("button", name="Apply").click()
        expect(figure(page, "Audience")).to_have_text("1")
        for name in "State and privacy", "Campaigns", "Overview":
            visit(page, name)
            expect(page.get_by_role("cell", name=markup).first).to_be_visible()
            expect(page.locator("main img")).to_have_count(0)


def test_it_says_so_when_it_is_empty_and_when_geosim_is_gone(page, tmp_path):
    geosim.open(tmp_path / "store", secret=SECRET).close()
    arguments = tmp_path, "serve", "--data", tmp_path / "store"
    with served(*arguments) as server:
        page.goto(server.url)
        said = (
            "no campaigns",
            "Give a device",
            "No events",
            "no visits",
            "Shards",
            "--live-cities",
            "Nothing has come in",
        )
        for name, words in zip(PAGES, said, strict=True):
            visit(page, name)
            expect(page.locator("main")).to_contain_text(words)
            expect(page.locator("body")).not_to_contain_text(re.compile("NaN|undefined|Infinity|∞"))
    expect(page.locator("#health")).to_contain_text("Unreachable")
    with served(*arguments, port=server.port):
        expect(page.locator("#health")).to_contain_text("Healthy")


def test_signing_in_gives_what_the_token_allows(page, guarded):
    def sign_in(token):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()

    page.goto(guarded.url)
    sign_in("wrong")
    expect(page.get_by_role("alert")).to_contain_text("neither")
    sign_in(READER)
    expect(figure(page, "Devices")).to_have_text("300")
    expect(page.locator("main")).to_contain_text("Watching updates needs the admin token")
    visit(page, "Campaigns")
    page.get_by_role("link", name="phones").click()
    expect(figure(page, "Added reach")).to_have_text("150")
    expect(page.get_by_role("button", name="Export")).to_have_count(0)
    page.get_by_role("button", name="Sign out").click()
    sign_in(ADMIN)
    expect(page.get_by_role("button", name="Export")).to_be_visible()
