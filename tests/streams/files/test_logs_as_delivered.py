"""Logs in the layouts that vendors and warehouses write: each is read rightly, or refused with its cause."""

import io
import itertools
import json
import tarfile

import pyarrow as pa
import pytest

import geosim
from geosim.streams.files.source import FileOptions, open_sources
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.rules.verdicts import Rules
from tests.naive import SECRET

A, B = "6513270e-269e-4d37-b2a7-4de452e6b438", "1e2feb89-414c-443c-9027-c4d1c386bbc4"
ZERO = "00000000-0000-0000-0000-000000000000"
IP, NOON, ISO = "73.1.2.3", 1_779_969_600, "2026-05-28 12:00:00"


def table(header, *rows, separator=","):
    """Each row is at the same address and time, in the last two columns."""
    return "\n".join(separator.join(line.split(",")) for line in (header, *(f"{row},{IP},{NOON}" for row in rows)))


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def request(device):
    return {"id": "1", "imp": [{}], "device": {"ifa": device, "ip": IP}}


def flat(device):
    return {"device_id": device, "ip": IP, "ts": NOON}


def timed(time):
    return f'ifa,ip,ts\n{A},{IP},"{time}"\n{B},{IP},"{time}"\n'


def archive():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("events.csv"))
    return file.getvalue()


BOTH_DEVICES_AT_NOON = {
    "an id for each platform": (table("IDFA,Advertising ID,ip,ts", f"{A.upper()},", f",{B}"), {}),
    "a blanked id beside the other platform's": (table("idfa,gaid,ip,ts", f"{A},\\N", f"{ZERO},{B}"), {}),
    "adid as Android's id": (table("idfa,adid,ip,ts", f"{A},", f",{B}"), {}),
    "ad_id beside the device": (table("ifa,ad_id,ip,ts", f"{A},7", f"{B},7"), {}),
    "the buyer beside the device": (table("advertiser_id,maid,ip,ts", f"{A},{A}", f"{A},{B}"), {}),
    "an advertising id under advertiser_id": (table("advertiser_id,ip,ts", A, B), {}),
    "an advertising id beside a user": (table("user_id,ifa,ip,ts", f"7,{A}", f"7,{B}"), {}),
    "ids mapped together": (table("a,b,ip,ts", f"{A},", f",{B}"), {"columns": {"device_id": "a,b"}}),
    "carets": (table("ifa,ip,ts", A, B, separator="^"), {}),
    "Hive's separator": (table("ifa,ip,ts", A, B, separator="\x01"), {}),
    "thorns": (table("ifa,ip,ts", A, B, separator="þ"), {}),
    "spaces": (table("ifa,ip,ts", A, B, separator=" "), {}),
    "no header": (table("", A, B, separator="\t"), {"columns": {"device_id": "1", "ip": "2", "ts": "3"}}),
    "positions under a header": (table("who,at,when", A, B), {"columns": {"device_id": "1", "ip": "2", "ts": "3"}}),
    "no header, and JSON in a column": (
        "".join(f"{NOON}\t{json.dumps(request(device))}\n" for device in (A, B)),
        {"columns": {"ts": "1"}},
    ),
    "the time under another name": (table("ifa,ip,LogEntryTime", A, B), {}),
    "a date beside the time": (table("date,ifa,ip,timestamp", f"2026-05-28,{A}", f"2026-05-28,{B}"), {}),
    "a birth date beside the time": (table("birth_date,ifa,ip,seen_at", f"{ISO},{A}", f"{ISO},{B}"), {}),
    "a day and an hour": (f"ifa,ip,dt,hour\n{A},{IP},2026-05-28,12\n{B},{IP},2026-05-28,12\n", {}),
    "a day beside an unusual time": (table("date,ifa,ip,bid_time", f"2026-05-28,{A}", f"2026-05-28,{B}"), {}),
    "local time beside UTC": (table("bid_time,ifa,ip,bid_time_utc", f"{NOON + 3600},{A}", f"{NOON + 3600},{B}"), {}),
    "names in braces": (table("{idfa},{ip_address},{created_at}", A, B), {}),
    "quotes as Spark escapes them": (
        "ts,body\n" + "".join(f"{NOON},{json.dumps(json.dumps(request(one)))}\n" for one in (A, B)),
        {},
    ),
    "Fluentd's lines": ("".join(f"{ISO}\ttag\t{json.dumps(request(one))}\n" for one in (A, B)), {}),
    "addresses as Postgres prints them": (table("ifa,ip,ts", A, B).replace(IP, f"{IP}/32"), {}),
    "Athena's zone": (timed("2026-05-28 14:00:00.000 Europe/Berlin"), {}),
    "Java's zone": (timed("2026-05-28T14:00+02:00[Europe/Berlin]"), {}),
    "Go's zone": (timed("2026-05-28 12:00:00 +0000 UTC"), {}),
    "Snowflake's zone": (timed("2026-05-28 05:00:00.000 -0700"), {}),
    "BigQuery's zone": (timed("2026-05-28 12:00:00.000000 UTC"), {}),
    "a hyphen before the hour": (timed("2026-05-28-12:00:00"), {}),
    "objects end to end": (lines(flat(A), flat(B)).replace("\n", "", 1) + "\n", {}),
    "an envelope around flat events": (lines(*({"ip": "10.0.0.1", "data": flat(one)} for one in (A, B))), {}),
    "an envelope in an envelope": (lines(*({"payload": {"after": flat(one), "before": None}} for one in (A, B))), {}),
    "a chosen envelope": (lines(*({"before": flat("x"), "after": flat(one)} for one in (A, B))), {"envelope": "after"}),
    "a document around the events": (json.dumps({"count": 2, "results": [flat(A), flat(B)]}, indent=1), {}),
    "the envelope's own time": (lines(*({"timestamp": NOON, "value": request(one)} for one in (A, B))), {}),
    "the event's time before the envelope's": (
        lines(*({"ts": NOON + 10**5, "_source": flat(one)} for one in (A, B))),
        {},
    ),
    "a mapped time beside the request": (
        lines(*({"when": NOON, "request": request(one) | {"ts": NOON + 10**5}} for one in (A, B))),
        {"columns": {"ts": "when"}},
    ),
    "an analytics event": (
        lines(*({"timestamp": ISO, "context": {"ip": IP, "device": {"advertisingId": one}}} for one in (A, B))),
        {},
    ),
    "a dismissed column": (table("ifa,opt_out,ip,ts", f"{A},1", f"{B},1"), {"columns": {"ignore": "opt_out"}}),
    "a dismissed signal": (table("ifa,is_lat,ip,ts", f"{A},1", f"{B},1"), {"columns": {"lmt": ""}}),
    "names that only sound private": (table("ifa,lat,attribution,latency,ip,ts", f"{A},1.5,1,1", f"{B},1.5,1,1"), {}),
}
REFUSED = {
    "is_lat": (table("ifa,is_lat,ip,ts", f"{A},0"), "'is_lat'.*--column lmt=is_lat.*--column ignore=NAME"),
    "camel case": (table("ifa,isGDPR,ContentCoppaFlag,ip,ts", f"{A},0,0"), "'isGDPR' and 'ContentCoppaFlag'"),
    "a second signal beside a known one": (table("ifa,lmt,do_not_sell,ip,ts", f"{A},0,0"), "'do_not_sell'"),
    "consent as yes or no": (table("ifa,consent,ip,ts", f"{A},true", f"{B},false"), "'consent'"),
    "a name in lower case": (table("ifa,contentcoppaflag,ip,ts", f"{A},0"), "--column coppa=contentcoppaflag"),
    "LAT as a flag": (table("ifa,LAT,ip,ts", f"{A},1"), "--column lmt=LAT"),
    "a logger's prefix": (f"INFO bid {json.dumps(request(A))}\n", "other text or quotes around the JSON"),
    "an object for the time": (lines(flat(A) | {"ts": {"$date": ISO}}), "1 malformed.*'ts'"),
    "a signal in a flat event": (lines(flat(A), flat(B) | {"prefs": {"optOut": True}}), "'prefs.optOut'"),
    "a signal beside a request": (lines({"is_lat": 1, "request": request(A)}), "'is_lat'"),
    "a signal in JSON text": (table("ifa,extra,ip,ts", f'{A},"{{""is_lat"": 1}}"'), "'extra.is_lat'"),
    "a signal in a printed struct": (table("ifa,extra,ip,ts", f"{A},{{lmt=1}}"), "'extra'.*structs printed as text"),
    "the buyer": (table("advertiser_id,ip,ts", "55", "56"), "the buyer's.*--column device_id=NAME"),
    "one buyer with a UUID": (table("advertiser_id,ip,ts", A, A), "--column device_id=NAME"),
    "the buyer beside an unknown id": (table("AdvertiserId,XID,ip,ts", f"k7,{A}", f"k7,{B}"), "UUIDs in 'XID'"),
    "buyers with UUIDs": (table("advertiser_id,cookie,ip,ts", f"{A},c1", f"{A},c2", f"{B},c3", f"{B},c4"), "'cookie'"),
    "a model's number": (table("device_id,device_unique_id,ip,ts", f"301,{A}", f"302,{B}"), "'device_unique_id'"),
    "a model's number beside users": (table("device_id,user_id_64,ip,ts", "301,7", "301,8"), "'user_id_64'"),
    "a model's name": (table("device_id,ip,ts", "iPhone 15", "SM-G991B"), "models or kinds"),
    "a kind of device": (table("device,ip,ts", "mobile", "desktop"), "models or kinds"),
    "the buyer in JSON": (lines({"advertiser_id": 55, "ip": IP}), "--column device_id=NAME"),
    "two envelopes": (lines({"before": flat(A), "after": flat(B)}), "'before' and 'after'.*--envelope"),
    "addresses as numbers": (f"ifa,ip\n{A},1235750420\n", "whole numbers"),
    "serial dates": (timed("46149.427"), "serial date"),
    "Avro": (b"Obj\x01\x04\x14avro.codec", "Avro"),
    "tar": (archive(), "tar archive"),
    "an error page": ("<?xml version='1.0'?><Error/>", "XML"),
    "no id in any row": (f"ifa,ip\nnull,{IP}\n,{IP}\n", r"no usable event \(2 no_device\).*'ifa'"),
    "no address in any row": (f"ifa,ip\n{A},token\n", r"no usable event \(1 no_location\).*--column place=NAME"),
    "unknown keys": (lines({"who": A, "at": IP}), "no_device.*who, at"),
    "an impossible field in every row": (f"ifa,ip,count\n{A},{IP},0\n", "1 malformed.*'count'"),
    "an impossible field in every request": (
        lines({"device": {"ifa": A, "ip": 7}}),
        r"1 malformed.*device\.ip has the wrong type",
    ),
    "lines that are not JSON": ("{'ifa': 'a'}\n" * 2, "2 malformed.*not valid JSON"),
}


def events(source, now):
    return [
        row
        for judged in source.judged(Rules(WallSettings()), now)
        for row in zip(judged.verdict.tolist(), judged.device.tolist(), judged.time.tolist(), strict=True)
    ]


def test_each_layout_gives_both_devices_at_their_time(desk):
    for layout, (content, options) in BOTH_DEVICES_AT_NOON.items():
        assert events(desk.open(content, **options), desk.now) == [(0, A, NOON * 1000), (0, B, NOON * 1000)], layout


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_in_doubt_is_refused_with_its_cause(desk, case):
    content, cause = REFUSED[case]
    with pytest.raises(GeosimError, match=cause) as caught:
        desk.batches(desk.open(content))
    assert not any(raw in str(caught.value) for raw in (A, B, IP))


def verdicts(desk, content, **options):
    return [verdict for _, verdict, *_ in desk.check(content, **options)]


def test_every_column_of_a_signal_is_read(desk):
    rows = ("0,0,0,1", "1,0,0,1", "0,1,0,1", "0,0,1,1", "0,0,0,0")
    text = table("ifa,lmt,device_lmt,is_lat,tracking_enabled,ip,ts", *(f"{A},{flags}" for flags in rows))
    assert verdicts(desk, text, columns={"lmt": "is_lat"}) == ["accept"] + ["opt_out"] * 4


def test_a_signal_that_first_appears_late_in_json_bars_its_event(desk):
    source = desk.open(lines(*[flat(A)] * 1500, flat(B) | {"is_lat": True}, flat(B) | {"is_lat": False}))
    assert desk.load(source).verdict[-3:].tolist() == [0, 2, 0]
    assert "'is_lat'" in " ".join(source.notes)


def test_a_cookie_column_gives_the_device_that_a_request_would(desk):
    text = table("idfa,buyeruid,ip,ts", f"{A},c1", ",c2", f"{ZERO},c3")
    assert [device for _, _, device, _ in desk.check(text)] == [A, "buyeruid:c2", None]


@pytest.mark.parametrize("null", [r"\N", r"\\N", "NULL", "(null)", "<nil>", "(not set)", "0" * 32])
def test_a_placeholder_links_nobody(desk, null):
    assert verdicts(desk, f"user,venue\na,p\n{null},p\nb,{null}\n") == ["accept", "no_device", "no_location"]


def test_zero_is_a_placeholder_only_among_long_ids(desk):
    assert verdicts(desk, table("user_id,ip,ts", A, "0")) == ["accept", "no_device"]
    assert verdicts(desk, table("user_id,ip,ts", "1", "0")) == ["accept", "accept"]


def test_a_file_whose_usable_events_come_late_is_loaded_whole(desk, monkeypatch):
    monkeypatch.setattr("geosim.streams.files.content.BLOCK_BYTES", 200)
    assert desk.load(desk.open("ifa,ip\n" + f",{IP}\n" * 99 + f"{A},{IP}\n")).verdict.tolist() == [3] * 99 + [0]


def test_a_corrected_command_loads_a_misread_file(tmp_path):
    (file := tmp_path / "log.csv").write_text(f"ifa,cookie,ip\n,c1,{IP}\n,c2,{IP}\n")
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        with pytest.raises(GeosimError, match="no usable event"):
            store.ingest(file)
        store.ingest(file, columns={"device_id": "cookie"})
        assert (store.status().read, store.status().devices) == (2, 2)


def test_python_names_an_envelope_among_the_walls_settings(tmp_path):
    frame = pa.Table.from_pylist([{"before": flat("x"), "after": flat(device)} for device in (A, B)])
    with geosim.open(tmp_path / "store", secret=SECRET) as store:
        store.ingest(frame, wall=WallSettings(envelope="after"))
        assert [link.device for link in store.neighbours(A, "count_w").neighbours] == [store.key(B)]


@pytest.mark.parametrize("content", [f"ifa,ip\n{A},{IP}\n", lines({"ifa": A, "ip": IP}), lines(request(A))])
def test_the_values_in_folder_names_are_columns(desk, content):
    numbers = itertools.count()

    def read(**constants):
        folder = desk.path.parent / str(next(numbers))
        file = folder.joinpath(*(f"{name}={value}" for name, value in constants.items()), "part")
        file.parent.mkdir(parents=True)
        file.write_text(content)
        [source] = open_sources([folder], FileOptions())
        return events(source, desk.now)

    at_noon = [(0, A, NOON * 1000)]
    assert read(dt="2026-05-28", hour="12", lmt="0", device="mobile") == at_noon
    assert read(year="2026", month="5", day="28", hour="12") == read(date_hour="2026052812") == at_noon
    assert read(dt="20260528", lmt="1")[0][0] == 2
    with pytest.raises(GeosimError, match="'is_lat'"):
        read(is_lat="1")
