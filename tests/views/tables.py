"""A table with every kind of column, and a target for each family."""

import csv
import io

import numpy as np

ODD_NAMES = ['say "hi"', "it's", "<script>alert(1)</script>", "$a$ / $b", "=1+1", "温度 Ελλάδα", "a/b?c#d%"]
FAMILIES = ["gaussian", "binomial", "poisson", "gamma", "tweedie"]
TERMS = {
    "step": {"basis": "haar"},
    "wave": {"basis": "fourier"},
    "hour": {"period": 24},
    "dose": {"kind": "linear", "penalized": False},
    "code": {"kind": "categorical"},
}


def features(rows, seed):
    random = np.random.default_rng(seed)

    def with_gaps(values, gap=np.nan):
        return np.where(random.random(rows) < 0.08, gap, values)

    moments = np.datetime64("2019-06-01T00:00:00") + random.integers(0, 10**8, rows).astype("timedelta64[s]")
    return {
        "curve": with_gaps(random.beta(2, 4, rows) * 50),
        "step": with_gaps(random.random(rows)),
        "wave": with_gaps(random.normal(0, 1, rows)),
        "hour": random.integers(0, 24, rows).astype(float),
        "dose": random.random(rows) * 1e-9,
        "when": with_gaps(moments, np.datetime64("NaT", "s")),
        "city": with_gaps(random.choice(["Oslo", "Lima", "Århus", "Köln"], rows).astype(object), None),
        "code": random.choice([1.0, 2.5, 10.0, -3.0], rows),
        "fat": random.random(rows),
        "meal": random.choice(["hot", "cold"], rows).astype(object),
        "years": random.uniform(0.5, 2, rows),
        "shift": random.normal(0, 0.1, rows),
        "noise": random.random(rows),
    }


def training(family, rows=1500):
    """The table, and a spec under which each kind of term is selected."""
    x, random = features(rows, 0), np.random.default_rng(1)
    days = (x["when"] - np.datetime64("2019-06-01")) / np.timedelta64(1, "D")
    effects = [
        np.sin(x["curve"] / 5),
        1.5 * np.where(np.isnan(x["step"]), np.nan, x["step"] > 0.4) - 0.9,
        np.sin(2 * x["wave"]),
        np.cos(x["hour"] * np.pi / 12),
        x["dose"] * 1e9 - 0.5,
        np.sin(days / 150),
        1.5 * (x["city"] == "Oslo") - (x["city"] == "Århus"),
        1.5 * (x["code"] == 10) - 0.4,
        2 * x["fat"] + (x["meal"] == "hot") - 1.5,
    ]
    eta = np.nan_to_num(effects, nan=0.7).sum(axis=0) + x["shift"]
    mean = np.exp(eta / 2 + 1) * x["years"]
    y = {
        "gaussian": eta + random.normal(0, 0.5, rows),
        "binomial": np.where(random.logistic(size=rows) < 1.5 * eta, "yes", "no").astype(object),
        "poisson": random.poisson(mean),
        "gamma": random.gamma(8, mean / 8),
        "tweedie": random.gamma(3 * random.poisson(2 * mean), 1 / 6),
    }[family]
    spec = {"target": "y", "family": family, "terms": TERMS, "groups": {"diet": ["fat", "meal"]}}
    role = {"exclude": ["years"]} if family in ("gaussian", "binomial") else {"exposure": "years"}
    return x | {"y": y}, spec | role | {"offset": "shift", "max_level": 4}


def odd_table(rows=300):
    """Every name and every category is awkward, and every column matters."""
    random = np.random.default_rng(2)
    *numbers, label = ODD_NAMES
    columns = {name: random.random(rows).round(4) for name in numbers}
    codes = random.integers(0, len(ODD_NAMES), rows)
    y = sum((2 + at) * x for at, x in enumerate(columns.values())) + codes + random.normal(0, 0.1, rows)
    return columns | {label: np.array(ODD_NAMES, object)[codes], "@y$": y.round(4)}


def new_rows():
    """Rows of `features`, with values far out of range, at the edge of a step, missing and unseen."""
    x = features(200, 5)
    for name, values in {
        "curve": [-1e6, -3, 0, 49, 55, 1e6],
        "step": [-1, 2, *features(1500, 0)["step"][:150]],
        "wave": [-50, 50],
        "hour": [-7.5, 24, 1000.25, np.nan],
        "dose": [-1e-8, 1e-3, np.nan],
        "when": np.array(["1969-12-31T23:59:59", "2000-02-29", "2019-05-01", "2100-03-01"], "datetime64[s]"),
        "city": ["Paris", "OSLO", "århus", " Lima ", "KÖLN", "Ko\u0308ln", "1"],
        "code": [7, 100, 0.25, np.nan],
        "fat": [np.nan, -5, 5],
        "meal": ["warm", None, "HOT"],
    }.items():
        start = len(name) * 7 if name != "step" else 0
        x[name][start : start + len(values)] = values
    return x


def cells(columns):
    """Rows of Python values, with ISO dates, and None for a missing cell."""

    def listed(values):
        if values.dtype.kind == "M":
            return [None if text == "NaT" else text for text in np.datetime_as_string(values).tolist()]
        return [None if value != value else value for value in values.tolist()]

    return list(zip(*(listed(np.asarray(values)) for values in columns.values()), strict=True))


def as_csv(columns):
    text = io.StringIO()
    csv.writer(text).writerows([list(columns), *cells(columns)])
    return text.getvalue().encode()
