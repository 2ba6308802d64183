import hashlib

from playwright.sync_api import expect


def test_only_an_erasure_that_found_everyone_is_green(page, local):
    def forget(text):
        page.get_by_label("Raw ids to forget").fill(text)
        page.get_by_role("button", name="Forget").click()

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{local.url}/#state")
    forget(hashlib.sha256(b"phone-1").hexdigest())
    expect(page.get_by_role("alert")).to_contain_text("nothing was erased. It looks like a hashed id")
    forget("stranger")
    expect(page.locator("form .notice.warn")).to_contain_text("nothing was removed")
    forget('"phone-1"')
    expect(page.locator("form .notice.good")).to_contain_text("1 of 1 was held")
