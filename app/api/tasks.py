"""Work on tables, as functions that can run in the pool. A small table's is done in the API process."""

from pathlib import Path

import numpy as np
import orjson

from app.api.schemas import EvaluationReply, PredictQuery, UploadQuery
from app.fits import inputs
from app.fits.loaded import LoadedModel, LoadedModels
from app.store import Store
from app.store.records import Dataset
from app.store.resources import Idempotency
from app.tables import InputReader, Limits, ReadOptions
from mrgl import Spec, Table
from mrgl.results import Notice

Source = bytes | Path | str
"""A table's bytes, a file that holds them, or a dataset's id."""


def add_dataset(
    models: LoadedModels,
    source: Path,
    name: str | None,
    query: UploadQuery,
    limits: Limits,
    key: Idempotency | None,
) -> Dataset:
    return inputs.add_dataset(models.store, source, name, query, limits, key)


def check_spec(models: LoadedModels, dataset: Dataset, spec: Spec) -> tuple[Spec, int]:
    return inputs.check_spec(models.store, dataset, spec)


def predict(store: Store, loaded: LoadedModel, source: Source, query: PredictQuery, limits: Limits) -> bytes:
    table, notices = _read(store, loaded.reader, source, query, limits)
    found = loaded.model.predict(
        table,
        contributions=query.contributions,
        interval=query.interval,
        level=query.level,
        strict=query.strict,
    )
    reply: dict[str, object] = {
        "model_id": loaded.id,
        "predictions": found.predictions,
        "warnings": [notice.model_dump() for notice in notices + found.warnings],
    }
    if query.interval:
        reply |= {"lower": found.lower, "upper": found.upper}
    if query.contributions:
        reply |= {"intercept": found.intercept, "contributions": found.contributions}
    return orjson.dumps(reply, default=np.ascontiguousarray, option=orjson.OPT_SERIALIZE_NUMPY)


def predict_to_file(
    models: LoadedModels, model_id: str, source: Source, query: PredictQuery, limits: Limits, reply: Path
) -> None:
    reply.write_bytes(predict(models.store, models.get(model_id), source, query, limits))


def evaluate(
    models: LoadedModels, model_id: str, source: Source, query: ReadOptions, limits: Limits
) -> EvaluationReply:
    loaded = models.get(model_id)
    table, notices = _read(models.store, loaded.evaluation_reader, source, query, limits)
    found = loaded.model.evaluate(table)
    return EvaluationReply(model_id=model_id, metrics=found.metrics, warnings=notices + found.warnings)


def _read(
    store: Store, reader: InputReader, source: Source, options: ReadOptions, limits: Limits
) -> tuple[Table, list[Notice]]:
    if not isinstance(source, str):
        return reader.read(source, options, limits)
    with inputs.open_dataset(store, source) as stored:
        return reader.read_stored(stored), []
