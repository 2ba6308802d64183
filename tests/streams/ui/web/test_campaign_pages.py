"""The campaign pages in a browser."""

import re

import pytest
from playwright.sync_api import expect

import geosim


def figure(page, name):
    return page.locator("#reach .figure", has=page.get_by_text(name, exact=True)).locator("b")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def upload(page, text, label="Customer list"):
    page.get_by_label(label).set_input_files({"name": "list.csv", "mimeType": "text/csv", "buffer": text.encode()})


@pytest.fixture
def client(local):
    return geosim.connect(local.url)


def test_a_slip_is_shown_first_and_can_be_undone(page, local, client):
    client.seed("phones", places=["cafe"])
    page.goto(f"{local.url}/#campaigns?name=phones")
    review = page.get_by_role("group", name="Review the change")
    for text, cause in ("%PDF-1.7\n1 0 obj\n", "not a list of ids"), ("ann@example.com\nbo@example.com", "email"):
        upload(page, text)
        press(page, "Upload seeds")
        expect(page.get_by_role("alert")).to_contain_text(cause)
    upload(page, "stranger-1\nstranger-2")
    page.get_by_label("Campaign", exact=True).fill("phones ")
    press(page, "Upload seeds")
    expect(review).to_contain_text(re.compile("phones exists already.*None of these ids has been seen"))

    upload(page, "phone-10\nphone-11\nphone-12")
    expect(review).to_have_count(0)
    page.get_by_label("If it has seeds").select_option("replace them")
    press(page, "Upload seeds")
    expect(review).to_contain_text("147 seeds will go. 1 rule will go. 147 members will leave")
    assert client.show("phones").seeds == 150
    press(page, "Confirm")
    expect(figure(page, "Seeds")).to_have_text("3")
    expect(page.get_by_label("If it has seeds")).to_have_value("add to them")
    page.reload()
    expect(page.locator("#receipt")).to_contain_text("came to 3 seeds")
    press(page, "Undo the last change")
    press(page, "Confirm")
    expect(figure(page, "Seeds")).to_have_text("150")

    upload(page, "tablet-1", "People never to target")
    press(page, "Upload seeds")
    press(page, "Confirm")
    expect(figure(page, "Audience")).to_have_text("149")
    page.on("dialog", lambda dialog: dialog.accept() if "150 seeds will go" in dialog.message else dialog.dismiss())
    press(page, "Delete")
    press(page, "Undo the deletion")
    expect(figure(page, "Audience")).to_have_text("149")

    client.delete("phones")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text("deleted since you saw it")
    assert client.campaigns() == []


def test_the_figures_are_exact_and_follow_the_store(page, local, client):
    client.seed("phones", ["phone-0", "phone-5"], replace=True, min_strength=2.1)
    page.goto(f"{local.url}/#campaigns?name=phones")
    expect(figure(page, "Audience")).to_have_text("2")
    for minimum, size in ("2", 4), ("2.001", 2), ("2.177", 0):
        page.get_by_label("Minimum strength", exact=True).fill(minimum)
        expect(page.locator("#forecast")).to_have_text(f"That gives {size} members.")
    page.get_by_role("img", name="Audience size").click()
    expect(page.locator("#forecast")).to_have_text("That gives 4 members.")
    assert (
        client.seed(
            "phones", min_strength=float(page.get_by_label("Minimum strength", exact=True).input_value()), dry_run=True
        ).audience
        == 4
    )

    client.forget(["tablet-5"])
    expect(figure(page, "Audience")).to_have_text("1")
    page.get_by_label("Strength is").select_option("jaccard")
    expect(page.locator("main")).to_contain_text("the threshold goes back to 0")
    press(page, "Preview the change")
    press(page, "Confirm")
    expect(figure(page, "Audience")).to_have_text("3")
    page.get_by_label("Minimum strength", exact=True).fill("4")
    press(page, "Apply")
    expect(page.locator("main")).to_contain_text("No link reaches the minimum strength of 4")


def test_a_holdout_is_drawn_and_its_lift_is_measured(page, local, client):
    page.goto(f"{local.url}/#campaigns?name=phones")
    page.get_by_label("Percent of seeds").fill("50")
    press(page, "Preview the holdout")
    press(page, "Confirm")
    expect(figure(page, "Audience")).to_have_text("75")
    treated = {one.device for one in client.audience("phones", min_size=0).members}
    tablets = [f"tablet-{n}" for n in range(150)]
    shown = [device for device, key in zip(tablets, client.keys(tablets), strict=True) if key in treated]
    bought = [*shown[:60], *[device for device in tablets if device not in shown][:20]]
    for label, devices, day in ("Ads shown", shown, 1), ("Conversions", bought, 2):
        upload(page, "device_id,ts\n" + "".join(f"{device},2026-05-0{day}T10:00:00Z\n" for device in devices), label)
    press(page, "Measure")
    expect(page.locator("main")).to_contain_text("The lift is +200.0%")
    press(page, "End the holdout")
    press(page, "Confirm")
    expect(figure(page, "Audience")).to_have_text("150")
