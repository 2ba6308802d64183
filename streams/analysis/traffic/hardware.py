"""The makes and models of generated devices."""

from typing import NamedTuple

import numpy as np

from geosim.streams.analysis.traffic.chance import Chance, Ints

# OpenRTB's device types.
COMPUTER, TV, PHONE, TABLET = 2, 3, 4, 5


class Model(NamedTuple):
    share: float
    devicetype: int
    make: str
    model: str
    os: str
    version: str
    width: int
    height: int


# Tables 4 and 5 of the paper: 60% iOS, 9% tablets.
HANDHELDS = (
    Model(34, PHONE, "Apple", "iPhone", "iOS", "18.5", 393, 852),
    Model(20, PHONE, "Apple", "iPhone", "iOS", "17.6", 390, 844),
    Model(6, TABLET, "Apple", "iPad", "iOS", "18.4", 820, 1180),
    Model(18, PHONE, "Samsung", "SM-S921U", "Android", "15", 360, 780),
    Model(10, PHONE, "Google", "Pixel 8", "Android", "15", 412, 915),
    Model(9, PHONE, "Motorola", "moto g power", "Android", "13", 412, 892),
    Model(3, TABLET, "Samsung", "SM-X210", "Android", "14", 800, 1280),
)
MODELS = (
    *HANDHELDS,
    Model(7, COMPUTER, "Dell", "Inspiron", "Windows", "10.0", 1920, 1080),
    Model(3, COMPUTER, "Apple", "Macintosh", "macOS", "15.5", 1512, 982),
    Model(6, TV, "Roku", "Ultra", "Roku OS", "14.5", 1920, 1080),
    Model(4, TV, "Samsung", "QN65Q60D", "Tizen", "8.0", 3840, 2160),
)
DEVICETYPES: Ints = np.array([model.devicetype for model in MODELS])


def models_of(chance: Chance, device: Ints, devicetype: Ints) -> Ints:
    """An index into MODELS for each device, among the models of its type."""
    model = np.zeros(len(device), np.int64)
    for wanted in COMPUTER, TV, PHONE, TABLET:
        shares = [one.share * (one.devicetype == wanted) for one in MODELS]
        model[devicetype == wanted] = chance.choice("model", device[devicetype == wanted], shares)
    return model


def user_agent(model: Model) -> str:
    engine = "537.36 (KHTML, like Gecko) Chrome/137.0.0.0 Safari/537.36"
    system = f"{model.model}; {model.os} {model.version}"
    if model.os == "iOS":
        system = f"{model.model}; CPU OS {model.version.replace('.', '_')} like Mac OS X"
        engine = "605.1.15 (KHTML, like Gecko) Mobile/15E148"
    elif model.os == "Android":
        system = f"Linux; Android {model.version}; {model.model}; wv"
        engine = "537.36 (KHTML, like Gecko) Version/4.0 Chrome/137.0.7151.89 Mobile Safari/537.36"
    return f"Mozilla/5.0 ({system}) AppleWebKit/{engine}"
