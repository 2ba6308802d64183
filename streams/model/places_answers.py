"""What the analyses of places give. Distances are in miles."""

from msgspec import Struct

from geosim.streams.model.section import Section

MIN_DEVICES = 5
"""A store or a cluster never shows a pair of cities that fewer devices link."""


class Localness(Struct):
    city: str
    records: int
    mean_contribution_distance: float
    radius_of_gyration: float
    city_locality: float


class Impact(Struct):
    city: str
    impact_rank: float
    d_impact_rank: float


class Preferred(Struct):
    origin: str
    city: str
    preference: float
    records: int
    miles: float
    band: str
    lat: float
    lon: float


class Similar(Struct):
    city: str
    similarity: float


class Quality(Struct):
    by: str
    cities: int
    precision_at_10: float
    ndcg_at_10: float


class Within(Struct):
    miles: int
    share: float


class Places(Struct):
    localness: list[Localness]
    """Every origin, most records first."""
    impact: list[Impact]
    """Best first, as are the preferred and the similar cities."""
    distances: list[Within]
    city: str
    """The origin that `preference` and `similar` are about."""
    preference: list[Preferred]
    by: str
    similar: list[Similar]
    quality: list[Quality]
    notes: list[str]
    sections: list[Section] = []


class Agreement(Struct):
    """Spearman's rho at one K; None where all the scores tie."""

    k: int
    impact_rank: float | None
    d_impact_rank: float | None


class Side(Struct):
    source: str
    cities: int
    origins: int
    mean_contribution_distance: float
    """This and the next two are means over origins."""
    radius_of_gyration: float
    city_locality: float
    top_ten: list[str]
    d_top_ten: list[str]
    notes: list[str]


class Comparison(Struct):
    sources: tuple[Side, Side]
    matched: int
    """The cities that both sources rank."""
    top_ten_overlap: int
    d_top_ten_overlap: int
    spearman: list[Agreement]
    localness: list[tuple[Localness, Localness]]
    """The origins of both."""
