import math

import networkx as nx
import numpy as np
import pytest
from scipy.stats import spearmanr

from geosim.scoring.places.flows import origin_flows, pair, trip_flows
from geosim.scoring.places.impact import agreement, d_impact_rank, impact_rank
from geosim.scoring.places.preference import Preference, bands, miles
from geosim.scoring.places.similar import Similarity
from geosim.scoring.visits import Visits


def preference(records, distance):
    origin, destination = np.nonzero(records)
    cells = np.array(records)[origin, destination], np.array(distance, float)[origin, destination]
    return Preference(len(records), origin, destination, *cells)


def world(seed, cities=60):
    random = np.random.default_rng(seed)
    records = random.integers(1, 500, (cities, cities)) * (random.random((cities, cities)) < 0.15)
    records[: cities // 6] = 0
    lat, lon = random.uniform(25, 48, cities), random.uniform(-125, -70, cities)
    return records, miles(lat[:, None], lon[:, None], lat, lon)


def shares(records):
    return records / np.maximum(records.sum(axis=1, keepdims=True), 1)


def visits(*rows):
    key, other, count = np.array(rows, np.uint64).T
    return Visits(key, other, np.zeros(len(key), np.int32), count.astype(np.int64)).folded()


def cells(rows):
    return dict(zip(zip(rows.key.tolist(), rows.other.tolist(), strict=True), rows.count.tolist(), strict=True))


def test_the_papers_worked_example():
    found = preference([[3, 2, 5], [0, 0, 0], [0, 0, 0]], [[0, 100, 400]] * 3)
    assert found.share.tolist() == [0.3, 0.2, 0.5]
    assert "ABC"[found.destination[found.share.argmax()]] == "C"  # The paper says B.
    beta = (2 * 100 + 5 * 400) / 7
    locality = 0.3 + 0.2 * math.exp(-100 / beta) + 0.5 * math.exp(-400 / beta)
    assert [measure[0] for measure in found.localness()] == pytest.approx([220, math.sqrt(82_000), locality])
    assert found.within(np.array([1.0, 100, 399])).tolist() == [0.3, 0.5, 0.5]


def test_new_york_is_2446_miles_from_los_angeles():
    assert miles(*np.array([[40.7128], [-74.006], [34.0522], [-118.2437]]))[0] == pytest.approx(2446, abs=1)


@pytest.mark.parametrize("seed", range(5))
def test_impact_rank_is_pagerank(seed):
    records, distance = world(seed)
    graph = nx.from_numpy_array(records, create_using=nx.DiGraph)
    expected = nx.pagerank(graph, alpha=0.85, tol=1e-15, max_iter=1000)
    assert impact_rank(preference(records, distance)) == pytest.approx(list(expected.values()), abs=1e-12)


@pytest.mark.parametrize("records", [world(1)[0], np.diag([90] * 59, 1) * (np.arange(60) == 1) + np.diag([5] * 59, -1)])
def test_d_impact_rank_is_the_leading_eigenvector_of_its_walk(records):
    distance = world(1)[1]
    weights = shares(records) * distance / np.average(distance, weights=records)
    weights[records.sum(axis=1) == 0] = 1 / 60
    values, vectors = np.linalg.eig(0.85 * weights.T + 0.15 / 60)
    expected = vectors[:, values.real.argmax()].real
    assert d_impact_rank(preference(records, distance)) == pytest.approx(expected / expected.sum(), abs=1e-9)


def test_people_who_never_leave():
    found = preference([[5, 0], [0, 9]], [[0, 10], [10, 0]])
    assert np.array(found.localness()).tolist() == [[0, 0], [0, 0], [1, 1]]
    assert d_impact_rank(found).tolist() == impact_rank(found).tolist() == [0.5, 0.5]


def test_bands_are_the_papers_and_ties_share_one():
    assert np.bincount(bands(np.arange(100) + 1)).tolist() == [2, 18, 30, 50]
    assert bands(np.array([9, 5, 5, 1])).tolist() == [0, 2, 2, 3]


def test_agreement_is_spearmans_rho():
    first, second = np.random.default_rng(0).integers(0, 20, (2, 50)).astype(float)
    assert agreement(first, second, 50) == pytest.approx(spearmanr(first, second).statistic)
    one, other = np.array([9.0, 8, 7, 2, 1]), np.array([8.0, 9, 1, 7, 2])
    assert agreement(one, other, 3) == pytest.approx(0.5)
    assert (agreement(one, one, 3), agreement(one, -one, 3), agreement(one * 0, one * 0, 3)) == (1, -1, None)


@pytest.mark.parametrize("feature", ["preference", "impact", "both"])
def test_similarity_is_the_cosine(feature):
    records, distance = world(2)
    found = preference(records, distance)
    impact, origins = impact_rank(found), records.sum(axis=1) > 0

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    outward, inward = unit(shares(records)[origins]), unit((impact[:, None] * shares(records)).T[origins])
    vectors = {"preference": outward, "impact": inward, "both": unit((outward + inward) / 2)}[feature]
    expected = vectors[1:] @ vectors[0]
    best, cosines = Similarity(found, impact, feature).ranked(0)
    assert cosines == pytest.approx(np.sort(expected[expected > 0])[::-1])
    assert cosines == pytest.approx(expected[best - 1])


def test_precision_and_ndcg():
    found = preference([[9, 1, 0, 0], [8, 2, 0, 0], [1, 9, 0, 0], [0, 0, 0, 5]], np.ones((4, 4)))
    # 0 and 2 share most lists, and are each other's second choice. 3 resembles nobody, and 1 is in no list.
    quality = Similarity(found, impact_rank(found), "preference").quality([[0, 2], [0, 2, 3]])
    assert quality == pytest.approx((3, 0.2 / 3, 2 / math.log2(3) / 3))


def test_a_devices_origin_is_its_most_visited_city():
    records, devices = origin_flows(visits((1, 7, 15), (1, 8, 5), (2, 7, 10), (2, 8, 10), (3, 8, 19)), 20)
    assert cells(records) == {(7, 7): 25, (7, 8): 15}
    assert cells(devices) == {(7, 7): 2, (7, 8): 2}


def test_crawlers_are_left_out_and_rows_without_a_user_are_not():
    [trip] = pair(np.array([7], np.uint64), np.array([4_000_000_001], np.uint64)).tolist()
    flows, crawlers = trip_flows(visits((0, trip, 5000), (1, trip, 2000), (2, trip, 2001)), 2000)
    assert (cells(flows.records), flows.devices.count.tolist(), crawlers) == ({(7, 4_000_000_001): 7000}, [1], 1)
