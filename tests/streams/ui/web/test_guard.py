import pytest

from geosim.streams.model import calls
from tests.cluster import refusal
from tests.naive import key
from tests.served import ADMIN, READER, call

EXAMPLE = {"ids": ["phone-1"], "id": "phone-1", "campaign": "phones", "share": 0.5, "weights": [], "file": "YQ=="}
EXAMPLE |= {"exposures": [], "conversions": [], "seed": {"campaign": "phones"}}
EXAMPLE |= {"erasures": {"secret": "", "blocks": []}}


def body_of(kind):
    return (
        {name: EXAMPLE[name] for name in kind.__struct_fields__ if name in EXAMPLE} if kind.__struct_fields__ else None
    )


def test_another_site_cannot_drive_a_loopback_instance(local):
    forget = local.port, "/api/forget", {"ids": ["phone-1"]}
    for headers in (
        {"Origin": "https://shop.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{local.port + 1}"},
        {"Host": f"rebound.example:{local.port}"},
        {"Host": "127.0.0.1:port"},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        assert call(*forget, **headers).status == 403, headers
    assert call(local.port, "/", Sec_Fetch_Site="cross-site").status == 200
    assert call(*forget, Origin=local.url).json["devices"] == [{"device": key("phone-1"), "found": True}]


def test_only_the_listed_views_and_files_are_served(local):
    for path in "/table/", "/router/", "/graph/", "/assets/..%2Fviews.py", "/api/demo/customers.csv":
        assert call(local.port, path).status == 404, path
    policy = call(local.port, "/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_each_token_gets_what_is_its_own(guarded):
    port = guarded.port
    assert [call(port, path).status for path in ("/healthz", "/readyz", "/", "/assets/app.js")] == [200] * 4
    for path in "/metrics", "/api/status", "/api/openapi.json":
        assert [call(port, path, token=token).status for token in (None, "wrong", READER, ADMIN)] == [
            401,
            401,
            200,
            200,
        ]

    open_ = {kind.path for kind in calls.CALLS if call(port, kind.path, body_of(kind), token=READER).status != 403}
    assert open_ == {"/api/status", "/api/overview", "/api/campaigns", "/api/campaigns/show", "/api/places"}
    assert (
        call(port, "/api/campaigns/show", {"campaign": "phones", "targeted": ["tablet-1"]}, token=READER).status == 403
    )
    look_up = f"/api/devices/{key('phone-1')}/neighbours"
    assert call(port, look_up, token=READER).status == 403
    assert call(port, look_up, token=ADMIN).json["neighbours"][0]["device"] == key("tablet-1")


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["--web-host", "0.0.0.0"], "needs a token"),
        (["--read-token", "one"], "needs another one"),
        (["--read-token", "one", "--token", "one"], "needs another one"),
        (["--token", "two words"], "no spaces"),
    ],
)
def test_unsafe_settings_are_refused(tmp_path, arguments, sentence):
    assert sentence in refusal("serve", "--data", tmp_path, *arguments)
