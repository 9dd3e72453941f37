"""Freeze a small store in today's format, with what the service answers from it.

    python -m tests.service.frozen.freeze NAME

Run it once for each new format version. A frozen folder is never made again or edited: every later release
must pass `test_frozen.py` on it as it is.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.service.samples import as_csv, held
from tests.service.server import Service, until

TERMS = {
    "steps": {"basis": "haar", "max_level": 2},
    "wave": {"basis": "fourier", "max_level": 2},
    "hour": {"period": 24, "max_level": 2},
    "curve": {"max_level": 3},
    "day": {"max_level": 1},
    "dose": {"kind": "linear", "penalized": False},
    "code": {"kind": "categorical"},
}
COMMON = {"features": [*TERMS, "town", "fat", "sugar"], "terms": TERMS, "groups": {"diet": ["fat", "sugar"]}}
SPECS = {
    "gaussian": {"target": "level", "weights": "years", "offset": "base"},
    "binomial": {"target": "sold"},
    "poisson": {"target": "claims", "exposure": "years"},
    "gamma": {"target": "cost", "family": "gamma"},
    "tweedie": {"target": "loss", "family": "tweedie", "power": 1.4},
    "cv": {"target": "level", "method": "cv"},
    "theory": {"target": "level", "method": "theory", "sigma": 0.1},
}


def table(rows, seed):
    random = np.random.default_rng(seed)
    names = ("curve", "steps", "wave", "dose", "fat", "sugar", "base")
    x = dict(zip(names, random.random((len(names), rows)).round(2), strict=True))
    hour, days, years = (
        random.integers(24, size=rows),
        random.integers(365, size=rows),
        random.integers(1, 4, rows),
    )
    town, code = random.choice(["Åre", "Bath", "Cork"], rows), random.choice(["1.1", "1.10", "7"], rows)
    gap = random.random(rows) < 0.1
    eta = 0.8 * (
        np.where(gap, 1, np.sin(6 * x["curve"]))
        + 1.5 * ((x["steps"] > 0.5) + (town == "Åre") * 1.0 - (code == "1.10"))
        + np.cos(2 * np.pi * x["wave"])
        + np.sin(2 * np.pi * hour / 24)
        + 2 * (x["fat"] - x["sugar"] + days / 365 - x["dose"])
    )
    claims = random.poisson(years * np.exp(eta))
    return x | {
        "curve": np.where(gap, -200, x["curve"]),
        "hour": hour,
        "day": (np.datetime64("2024-01-01") + days).astype(str),
        "town": town,
        "code": code,
        "years": years,
        "level": (eta + x["base"] + random.normal(0, 0.2, rows)).round(2),
        "sold": np.where(random.logistic(size=rows) < 2 * (eta - 0.6), "yes", "no"),
        "claims": claims,
        "cost": (10 * random.gamma(50, np.exp(eta / 3) / 50)).round(2),
        "loss": random.gamma(5 * random.poisson(20 * np.exp(eta / 3)), 0.2).round(2),
    }


def main(folder):
    folder.mkdir()
    rows = {name: column.tolist() for name, column in table(6, seed=1).items()}
    rows["curve"][:2], rows["town"][2], rows["dose"][3], rows["hour"][4] = ["", 1.5], "unseen", -1, 30
    rows["curve"][5] = -200
    (folder / "rows.csv").write_bytes(as_csv(rows))
    with tempfile.TemporaryDirectory() as data, Service(data) as service:
        dataset, answers = service.upload(as_csv(table(400, seed=0)), missing=-200), {}
        for name, spec in SPECS.items():
            model = service.fit(dataset, **COMMON, **spec)
            assert len({term["kind"] for term in service.model(model)["summary"]["terms"]}) == 4, name
            service.http.put(f"/v1/aliases/{name}", json={"model_id": model}).raise_for_status()
            url = f"/v1/models/{name}/predict?contributions=true&interval=confidence"
            answers[name] = service.http.post(url, content=as_csv(rows)).raise_for_status().json()
            del answers[name]["warnings"]  # Their wording may change.
        with held(service, dataset):
            ends = {"failed": service.submit(dataset, "level", time_limit=0.1)}
            service.ended(ends["failed"])
            ends["cancelled"] = service.submit(dataset, "level")
            service.http.post(f"/v1/models/{ends['cancelled']}/cancel").raise_for_status()
            # This one is left unfinished, for a later release to take up.
            ends["succeeded"] = service.submit(dataset, **COMMON, **SPECS["cv"])
            until(lambda: service.model(ends["succeeded"])["status"] == "running")
            described = service.http.get(f"/v1/datasets/{dataset}").json()
            service.stop()
        shutil.copytree(
            service.store, folder / "store", ignore=shutil.ignore_patterns("scratch", "probe", "loose")
        )
    expected = {"dataset": described, "predictions": answers, "ends": ends}
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(__file__).parent / sys.argv[1])
