import json
from collections import Counter

import pandas as pd
import pytest

from geosim.streams.runtime.errors import GeosimError

AIRPORTS = "iata,name,latitude,longitude\nORD,O'Hare,41.98,-87.90\nJFK,Kennedy,40.64,-73.78\nLGA,,40.78,-73.87\n"
AIRPORTS += "RIG,Oil rig,27.5,-91.5\n"
ROUTES = "origin,destination,count\nORD,JFK,700\nORD,LGA,500\nORD,RIG,3\nJFK,ORD,900\nLGA,ORD,100\n"
EXAMPLE = {"Denver, CO": 500, "Austin, TX": 300, "Chicago, IL": 200}


def test_the_papers_worked_example(run):
    rows = ["Austin,Austin"] * 3 + ["Austin,Chicago"] * 2 + ["Austin,Denver"] * 5
    found = run("preference", run.file("\n".join(["origin,destination", *rows])), "--min-records", 1)
    expected = [("Denver, CO", 0.5), ("Austin, TX", 0.3), ("Chicago, IL", 0.2)]
    assert [(row["city"], row["preference"]) for row in found] == expected


@pytest.mark.parametrize(
    "text",
    [
        'Bookings by city\n\nFrom;To;Bookings\n"Austin, TX";DENVER;500\n;;\naustin;Austin;300\nAustin;Chicago;200\n',
        "origin\tdest\tdest_state\tcount\tdate\nAustin\tDenver\tCO\t500\t2999-01-01\nAustin\tAustin\t\t300\t\n"
        "Austin\tChicago\tIL\t200\t01/02/2024\n",
        "origin,destination,count,lmt\nAustin,Denver,500,0\nAustin,Austin,300,\nAustin,Chicago,200,0\n"
        "Austin,Denver,77,1\nAustin,Xqzzy,9,0\n",
        json.dumps([{"origin": "Austin", "destination": city, "count": n} for city, n in EXAMPLE.items()]),
        "\n".join(json.dumps({"origin": "Austin", "destination": city, "count": n}) for city, n in EXAMPLE.items()),
    ],
)
def test_trips_in_any_form(run, text):
    assert run.records(run.file(text)) == EXAMPLE


def test_crawlers_and_pairs_with_few_users(run):
    rows = [f"{user},Austin,Denver,200" for user in range(5)] + [f"{user},Austin,Chicago,250" for user in range(4)]
    path = run.file("\n".join(["ip,origin,destination,count", *rows, "bot,Austin,Denver,2001"]))
    assert [(row["city"], row["preference"]) for row in run("preference", path)] == [("Denver, CO", 0.5)]
    assert "Chicago" not in run.text("places", "impact", path)
    assert run.records(path, "--min-devices", 1, "--max-rows", 5000) == {"Denver, CO": 3001, "Chicago, IL": 1000}


def test_checkins_by_coordinates_names_or_parquet(run, checkins, checkin_file):
    counted = Counter(city for user, city, *_ in checkins if int(user[1:]) % 5 == 0)
    found = run.records(checkin_file, "--city", "austin")
    assert {city.split(",")[0]: records for city, records in found.items()} == counted
    frame = pd.DataFrame(checkins, columns=["User ID", "City", "Latitude", "Longitude"])
    frame.to_parquet(run.folder / "a.parquet")
    frame[["User ID", "City"]].to_csv(run.folder / "b.csv", sep=";", index=False)
    frame[["User ID", "City"]].to_json(run.folder / "c.json", orient="records", lines=True)
    for name in "a.parquet", "b.csv", "c.json":
        assert run("impact", run.folder / name) == run("impact", checkin_file)
    assert "Stockholm" not in run.text("places", "impact", checkin_file, "--region", "continental-us")


def test_own_places_fold_to_the_cities_they_serve(run):
    given = run.file(ROUTES), "--cities", run.file(AIRPORTS, "airports.csv")
    assert run.records(*given, "--city", "ORD") == {"New York City, NY": 1200, "RIG": 3}
    assert run.records(*given, "--keep-places") == {"JFK": 700, "LGA": 500, "RIG": 3}


def test_compare(run, checkin_file):
    given = checkin_file, run.file(ROUTES), "--cities", run.file(AIRPORTS, "airports.csv")
    found = run("compare", *given)
    assert (found["matched"], found["top_ten_overlap"]) == (1, 1)
    assert [row["city"] for row in found["localness"][0]] == ["Chicago, IL"] * 2
    assert "3 of the 4 places" in run.text("places", "compare", *given, "--report", run.folder / "page.html")
    same = run("compare", checkin_file, checkin_file)
    assert same["spearman"] == [{"k": 5, "impact_rank": 1, "d_impact_rank": 1}]


@pytest.mark.parametrize(
    "text",
    [
        "Austin, TX; Denver, CO\nSeattle; Chicago; Atlantis\n",
        "Austin,TX,Denver,CO\n\nSeattle,Chicago\n",
        "My lists\nList,Rank,City\nsunny,1,Austin\nsunny,2,Denver\nwet,1,Seattle\nwet,2,Chicago\n",
        '{"sunny": ["Austin", "Denver"], "wet": ["Seattle", "Chicago"]}',
    ],
)
def test_lists_in_any_form(run, checkin_file, text):
    found = run("similar", checkin_file, "--city", "Denver", "--lists", run.file(text, "lists.txt"))
    assert (found["city"], len(found["similar"])) == ("Denver, CO", 4)
    assert [(row["cities"], row["precision_at_10"]) for row in found["quality"]] == [(4, 0.1)] * 3


def test_the_report_has_every_picture(run, checkin_file):
    assert "Chicago, IL" in run.text("places", "localness", checkin_file, "--report", run.folder / "page.html")
    data = (run.folder / "page.html").read_text().split('type="application/json">')[1].split("</script>")[0]
    first, *others = [section for section in json.loads(data) if section["chart"]]
    assert [series["name"] for series in first["chart"]["series"]] == ["top 2%", "2-20%", "20-50%", "the rest"]
    assert len(first["maps"]["outlines"]["features"][0]["geometry"]["coordinates"]) > 200
    titles = " ".join(section["title"] for section in others)
    assert titles.count("Distribution") == 3
    assert all(word in titles for word in ("impact", "agreement", "frequency"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (ROUTES, [], "--cities FILE"),
        ("user,venue\n1,2\n", [], "needs columns for"),
        ("1,40.7,-74.0\n", [], "no header line"),
        ("", [], "no events"),
        ("user,city\n", [], "no events"),
        ("user,city\n1,Austin\n", [], "--min-visits"),
        ("origin,destination\nAustin,Denver\n", [], "--min-records"),
        ("user,city,count\n1,Austin,5000\n", [], "--min-devices"),
        ("origin,destination,count\nAustin,Denver,1000\n", ["--city", "Denver"], "--city names no origin"),
        ("origin,destination,count\nAustin,Denver,1000\n", ["--region", "France"], "in that region"),
        ("from,source,to\nAustin,web,Denver\n", [], "--column origin=NAME"),
    ],
)
def test_mistakes_say_what_to_do(run, text, options, message):
    with pytest.raises(GeosimError, match=message):
        run("impact", run.file(text), *options)


@pytest.mark.parametrize("row", ["XXX,,north,-87.9", "XXX,,141.98,-87.9", "JFK,,33.94,-118.41"])
def test_a_bad_own_place_is_named_by_its_line(run, row):
    with pytest.raises(GeosimError, match=r"^Line 6 of"):
        run("impact", run.file(ROUTES), "--cities", run.file(AIRPORTS + row, "airports.csv"))
