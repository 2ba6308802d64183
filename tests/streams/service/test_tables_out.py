import json

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import geosim
from geosim.streams.model.calls import GetGraph
from geosim.streams.service import graph_pages
from geosim.streams.service.exporting import member_table, write_members
from geosim.streams.service.tables import LINKS
from tests.cluster import answer
from tests.naive import SECRET, Network, frame, key, town

TOWN = town(5, devices=600)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / "store"
    with geosim.open(path, secret=SECRET) as store:
        store.ingest(frame(TOWN))
    return path


@pytest.fixture
def filled(data):
    with geosim.open(data, secret=SECRET) as store:
        yield store


def expected(metric, timing="any", top=10, least=0):
    truth = Network(TOWN)
    return [
        {"device": key(device), "neighbour": key(other), "strength": pytest.approx(strength), "shared": shared}
        for device in sorted({device for device, *_ in TOWN}, key=key)
        for other, strength, shared in truth.ranked(device, metric, timing)[: top or None]
        if round(strength, 10) >= least
    ]


@pytest.mark.parametrize("query", [("count_w", "any", 10, 0), ("cosine", "day", 3, 0.5), ("jaccard_w", "any", 0, 0)])
def test_the_graph_is_every_devices_list(filled, query):
    assert filled.graph(*query).to_pylist() == expected(*query)


def test_pages_stay_small_and_lose_nobody(filled, monkeypatch):
    monkeypatch.setattr(filled, "_page_links", 200)
    pages = list(filled._graph_pages(GetGraph("count", top=0)))
    tables = [pa.ipc.open_stream(page.links).read_all() for page in pages]
    assert max(map(len, tables)) <= 400
    assert pa.concat_tables(tables).to_pylist() == expected("count", top=0)
    assert sum(page.devices for page in pages) == 600 > graph_pages.FIRST_DEVICES
    assert [page.done for page in pages] == sorted(page.done for page in pages)


def test_the_command_writes_either_format(data, tmp_path):
    for name, read in ("links.parquet", pyarrow.parquet.read_table), ("links.csv", pyarrow.csv.read_csv):
        [receipt] = answer("graph", "--out", tmp_path / name, "--metric", "count", "--top", 2, "--data", data)
        links = read(tmp_path / name)
        assert (links.schema, links.to_pylist()) == (LINKS, expected("count", top=2))
        assert receipt == {"devices": 600, "links": len(links)}


def test_an_export_of_several_pages_is_one_line_of_the_audit_log(store, tmp_path):
    store.ingest(frame(TOWN))
    store.write_graph(tmp_path / "links.csv")
    lines = (tmp_path / "store" / "audit.log").read_text().splitlines()
    assert [json.loads(line)["call"] for line in lines] == ["/api/graph"]


def test_an_empty_store_gives_a_table_with_no_rows(store, tmp_path):
    assert store.write_graph(tmp_path / "links.parquet").links == 0
    assert pyarrow.parquet.read_table(tmp_path / "links.parquet").schema == store.graph().schema == LINKS


def test_a_failed_export_leaves_the_earlier_file(filled, tmp_path):
    (path := tmp_path / "links.csv").write_text("earlier")
    with pytest.raises(geosim.GeosimError, match="metric"):
        filled.write_graph(path, metric="nearness")
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "earlier")]


def test_answers_become_tables(filled):
    links = geosim.to_arrow(filled.neighbours_of(["d0", "unseen"], metric="count_w")).select(LINKS.names)
    assert links.to_pylist() == [link for link in expected("count_w") if link["device"] == key("d0")]
    assert geosim.to_arrow(filled.neighbours("unseen")).select(LINKS.names).schema == LINKS
    assert geosim.to_arrow(filled.status())["devices"].to_pylist() == [600]
    assert geosim.to_arrow(filled.explain(["d0", "d1"]))["devices"].to_pylist() == [3]
    filled.seed("shoes", ["d0"], metric="count")
    assert len(geosim.to_arrow(filled.audience("shoes", min_size=0))) == 2
    assert geosim.to_arrow(filled.campaigns())["campaign"].to_pylist() == ["shoes"]


def test_a_sparse_matrix_holds_each_link_under_its_keys(filled):
    matrix, keys = geosim.to_sparse(links := filled.graph("count_w", top=2))
    assert matrix.nnz == len(links)
    for link in links[:50].to_pylist():
        assert matrix[keys.index(link["device"]), keys.index(link["neighbour"])] == link["strength"]


def test_resolved_ids_are_written_beside_their_forms(store, tmp_path):
    ifa = "6513270e-269e-4d37-b2a7-4de452e6b438"
    ids = {ifa: "ifa", "buyeruid:a:b": "buyeruid", "userid:alpha:=1,2": "userid:alpha", "00123": "other"}
    store.ingest(pa.table({"device_id": ["seed", *ids], "place": ["home"] * 5}))
    store.seed("shoes", ["seed"], metric="count")
    members = store.audience("shoes", min_size=0).members
    for member, raw in zip(members, ids, strict=True):
        member.device = raw
    notes = write_members(tmp_path / "ids.csv", member_table(members, id_forms=True))
    written = pyarrow.csv.read_csv(tmp_path / "ids.csv").to_pydict()
    assert (written["device"], written["form"]) == ([ifa, "a:b", "'=1,2", "00123"], list(ids.values()))
    assert "leading apostrophe" in notes[1]
