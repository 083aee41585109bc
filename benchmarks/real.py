"""The real data. None of them ship with this project."""

import os
import re
from functools import reduce
from operator import add
from pathlib import Path

import pandas as pd

from vbhmm import Sequences, read

FOLDER = "VBHMM_BENCHMARK_DATA"
_SIGNALS = "p_vocalizing", "p_looking", "t_vocalizing", "t_looking"
FILES = {
    "mvad": ("mvad.csv", {"columns": "Jul.93:Jun.99"}),
    "phage": ("lambda_phage.fa", {}),
    "pewee": ("pewee.txt", {}),
    "clickstreams": ("msnbc323.txt", {}),
    "Nile": ("nile.csv", {"channels": "volume:gaussian"}),
    "interest rate": ("fedfunds.csv", {"channels": "rate:gaussian"}),
    "response times": ("speed.csv", {"channels": "rt:gaussian"}),
    "geyser": ("geyser.csv", {"channels": "waiting:gaussian,duration:gaussian"}),
    "returns": ("sp500.csv", {"channels": "ret:gaussian"}),
    "earthquakes": ("earthquakes.csv", {"channels": "count:poisson"}),
    "elk": ("elk.csv", {"id": "ID", "time": "day", "channels": "step:gamma,angle:von-mises"}),
    "Seattle": ("seattle-weather.csv", {"channels": "precipitation,temp_max,temp_min,wind"}),
    "biofam": ("biofam.csv", {"columns": "a15:a30"}),
    "muskox": ("muskox.csv", {"channels": "step:gamma", "time": ""}),
    "pairs": ("nonverbal.csv", {"id": "id", "channels": dict.fromkeys(_SIGNALS, "categorical")}),
    "tags": ("ewt_dev.csv.gz", {"id": "sent", "symbol": "tag"}),
}


def path(name):
    return Path(os.environ[FOLDER], name)


def load(name, **more):
    file, options = FILES[name]
    return read(path(file), **options | more)


def prose():
    """The first 20,000 letters and spaces of a novel."""
    return Sequences(
        [list(" ".join(re.findall("[a-z]+", path("alice29.txt").read_text().lower())))[:20_000]]
    )


def _biofam_files():
    return [path(f"biofam/{name}.csv") for name in ("married", "children", "left")]


def biofam_channels():
    return read(_biofam_files())


def biofam_symbols():
    """A symbol for each combination of the channels."""
    return Sequences(reduce(add, map(pd.read_csv, _biofam_files())).to_numpy().tolist())
