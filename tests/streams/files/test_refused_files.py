"""What spoils a whole file is said before its first batch, without quoting its rows."""

import gzip
import traceback

import pyarrow as pa
import pytest

from geosim.streams.files import content
from geosim.streams.model.wall_settings import WallSettings
from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.wall import Wall

ROW = "dev7654321,73.99.88.77"
LONG = ("ifa,ip\n" + "".join(f"{n}{ROW}\n" for n in range(9999))).encode()
CASES = {
    "no header": (f"{ROW}\n", {}, "no header"),
    "no header, and a cell like a name": (f"{ROW},user\n", {}, "no location column"),
    "no device": (f"who,ip\n{ROW}\n", {}, "--column device_id=NAME.*who"),
    "two devices": (f"uid,ip,user\n{ROW},x\n", {}, "'uid' and 'user'"),
    "two devices in json": ('{"uid": "dev7654321", "user": "b", "ip": ""}', {}, "'uid' and 'user'"),
    "one name twice": (f"ifa,ip,ip\n{ROW},x\n", {}, "rename"),
    "missing column": (f"ifa,ip\n{ROW}\n", {"columns": {"lmt": "optout"}}, "no column 'optout'"),
    "missing key": ('{"ifa": "a", "ip": ""}', {"columns": {"lmt": "optout"}}, "no key 'optout'"),
    "unknown field": (f"ifa,ip\n{ROW}\n", {"columns": {"colour": "ip"}}, "names no field"),
    "tokens as addresses": ("ifa,ip\n" + "a,dev7654321\n" * 20, {}, "--column place=ip"),
    "thousands or decimals": (f"ifa,ip,count\n{ROW},2.000\n", {}, "line 2"),
    "rows unlike the header": (f"ifa,ip\n1,{ROW}\n2,{ROW}\n", {}, "do not match"),
    "unfit format": (f"ifa,ip,ts\n{ROW},73.99.88.77\n", {"time_format": "%Y%m%d"}, "does not fit"),
    "no format": (f"ifa,ip\n{ROW}\n", {"time_format": "YYYY-MM-DD"}, "--time-format must"),
    "no time": (f"ifa,ip\n{ROW}\n", {"time": "noon"}, "--time needs"),
    "utf-16": (f"ifa,ip\n{ROW}\n".encode("utf-16"), {}, "UTF-8"),
    "workbook": (b"PK\x03\x04....", {}, "save it as CSV"),
    "cut gzip": (gzip.compress(LONG)[:-20], {}, "cut short"),
    "cut zstd": (pa.compress(LONG, "zstd", asbytes=True)[:-20], {}, "cut short"),
    "cut parquet": (b"PAR1" + ROW.encode(), {}, "cut short"),
    "cut array": ("[\n" + '{"ifa": "dev7654321", "ip": ""},\n' * 99 + '{"ifa', {}, "line 101"),
}


def first_batch(desk, source):
    assert source.identity  # As a load does, which reads all of it.
    return next(source.sightings(Wall(desk.secret, WallSettings()), desk.now))


@pytest.mark.parametrize("case", CASES)
def test_the_cause_is_named(desk, case, monkeypatch):
    data, options, message = CASES[case]
    monkeypatch.setattr(content, "BLOCK_BYTES", 1000)
    monkeypatch.setattr("geosim.streams.files.source.BATCH_EVENTS", 1)
    with pytest.raises(GeosimError, match=message) as caught:
        first_batch(desk, desk.open(data, **options))
    shown = "".join(traceback.format_exception(caught.value))
    assert "7654321" not in shown
    assert "99.88" not in shown


def test_mapping_settles_what_names_cannot(desk):
    text = "idfa,user,device_ip,ip,count\na,b,token,73.1.2.3,many\n"
    columns = {"device": "USER", "place": "device_ip", "count": ""}
    assert desk.check(text, columns=columns) == [(2, "accept", "b", "token")]
