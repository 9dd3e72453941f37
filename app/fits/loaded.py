"""Succeeded models, ready to use, in a cache of bounded size."""

from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import mrgl
from app.errors import FitCancelled, FitFailed, FitUnfinished, UnreadableRecord
from app.store import Store
from app.store.records import FitRequest, Outcome
from app.tables import InputReader, Reading
from app.tables.cells import Missing
from mrgl.errors import InvalidModel


@dataclass(eq=False)
class LoadedModel:
    request: FitRequest
    outcome: Outcome
    model: mrgl.Model
    size: int
    """Of the model file, in bytes."""

    @property
    def id(self) -> str:
        return self.request.id

    @cached_property
    def reader(self) -> InputReader:
        return InputReader(self.model.inputs, training_reading(self.model))

    @cached_property
    def evaluation_reader(self) -> InputReader:
        return InputReader(self.model.evaluation_inputs, training_reading(self.model))


def with_reading(model: mrgl.Model, reading: Reading) -> mrgl.Model:
    """Keep in the model how its columns were read, so that it reads files alike wherever it is taken."""
    needed = reading.only([column.name for column in model.evaluation_inputs])
    missing = Missing(reading.options.missing)
    return model.with_extras(
        {"reading": needed.model_dump(mode="json")}, missing_values=[*missing.numbers, *sorted(missing.given)]
    )


def training_reading(model: mrgl.Model) -> Reading | None:
    stored = model.extras.get("reading")
    return None if stored is None else Reading.model_validate(stored)


class LoadedModels:
    """A model never changes, so an entry can be stale in one way only: its model may have been deleted."""

    def __init__(self, store: Store, max_bytes: int) -> None:
        self.store = store
        self._max_bytes = max_bytes
        self._by_last_use: dict[str, LoadedModel] = {}
        self._lock = Lock()

    def cached(self, model_id: str) -> LoadedModel | None:
        with self._lock:
            if loaded := self._by_last_use.pop(model_id, None):
                self._by_last_use[model_id] = loaded
            return loaded

    def forget(self, model_id: str) -> None:
        with self._lock:
            self._by_last_use.pop(model_id, None)

    def get(self, model_id: str) -> LoadedModel:
        if loaded := self.cached(model_id):
            return loaded
        loaded = self._load(model_id)
        with self._lock:
            spare = self._max_bytes - loaded.size - sum(kept.size for kept in self._by_last_use.values())
            while spare < 0 and self._by_last_use:
                spare += self._by_last_use.pop(next(iter(self._by_last_use))).size
            self._by_last_use[model_id] = loaded
        return loaded

    def _load(self, model_id: str) -> LoadedModel:
        request, outcome = self.store.models.get(model_id), self.store.models.outcome(model_id)
        if outcome is None:
            raise FitUnfinished(
                "The fit has not finished. GET the model with 'Prefer: wait=60' to wait for it."
            )
        if outcome.error:
            raise FitFailed(f"The fit failed. {outcome.error.message}")
        if outcome.status == "cancelled":
            raise FitCancelled("The fit was cancelled. Submit it again.")
        content = self.store.models.model_file(model_id, outcome)
        try:
            return LoadedModel(request, outcome, mrgl.loads(content), len(content))
        except InvalidModel as error:
            raise UnreadableRecord(f"The stored file of model {model_id} cannot be read. {error}") from None
