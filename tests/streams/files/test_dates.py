import pytest

from geosim.streams.runtime.errors import GeosimError

SLOT = 1_780_000_000 // 7_200  # 2026-05-28, from 20:00 to 22:00 UTC


def table(*times):
    return "user;venue;ts\n" + "".join(f"a;p;{time}\n" for time in times)


@pytest.mark.parametrize(
    "time",
    [
        "1780000000.5",
        "2026-05-28T20:26:40.123Z",
        "2026-05-28 20:26:40 UTC",
        "2026-05-28 16:26-04:00",
        "2026/5/28 20:26",
        "28.05.2026 20:26:40",
        "5/28/26 8:26 PM",
        "May 28, 2026 at 8:26 pm",
        "Thu May 28 20:26:40 +0000 2026",
        "Thu, 28 May 2026 20:26:40 GMT",
        "28/May/2026:13:26:40 -0700",
    ],
)
def test_usual_spellings_need_no_option(desk, time):
    assert desk.load(desk.open(table(time))).slot.tolist() == [SLOT]
    assert desk.load(desk.open(table(time, "", "n/a", time, "junk"))).verdict.tolist() == [0, 0, 0, 0, 1]
    assert desk.load(desk.open(f'{{"user": "a", "venue": "p", "ts": "{time}"}}')).slot.tolist() == [SLOT]


@pytest.mark.parametrize(
    ("time", "time_format"),
    [("26052820", "%y%m%d%H"), ("20260528202640738", "%Y%m%d%H%M%S%f"), ("1780000000000000000", "ns")],
)
def test_a_number_that_is_no_epoch_needs_a_format(desk, time, time_format):
    for wrong in (None, "%d/%m/%Y"):
        with pytest.raises(GeosimError, match=f"line 2 .* give --time-format {time_format} if"):
            desk.open(table(time), time_format=wrong)
    assert desk.load(desk.open(table(time), time_format=time_format)).slot.tolist() == [SLOT]


def test_a_late_row_settles_the_order_of_day_and_month(desk):
    early = ["05/06/2026 20:00"] * 3000
    assert desk.load(desk.open(table(*early, "28/05/2026"))).slot[0] == SLOT + 8 * 12
    assert desk.load(desk.open(table(*early, "05/28/2026"))).slot[0] == SLOT - 22 * 12


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["05/06/2026"], "line 2 .* ambiguous"),
        (["26/05/28"], "ambiguous"),
        (["28/05/2026", "05/28/2026"], "day first on line 2 and the month first on line 3"),
        (["1.78E+09"], "scientific"),
        (["20:26:40"], "known form"),
        (["May 2026"], "known form"),
        (["May 28, 2026 20:26 IST"], "known form"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_cannot_be_told_is_not_guessed(desk, times, message):
    with pytest.raises(GeosimError, match=message):
        desk.open(table(*times))


def test_local_times_and_separate_date_and_time_columns(desk):
    for text in (table("2026-05-29 05:26"), "user,venue,Date,Time\na,p,2026-05-29,05:26:40\n"):
        assert desk.load(desk.open(text), timezone="Asia/Tokyo").slot.tolist() == [SLOT]
