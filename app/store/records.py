"""The stored records, format version 1. Later releases must read these, so fields are only ever added."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from app.errors import UnreadableRecord
from mrgl.spec import Spec


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, content: bytes, key: str) -> Self:
        try:
            return cls.model_validate_json(content)
        except ValidationError:
            raise UnreadableRecord(
                f"The stored file {key} is damaged, or comes from a newer release. Restore it, or upgrade."
            ) from None


class Resource(Record):
    id: str
    name: str | None = None
    created_at: datetime = Field(default_factory=now)
    claim: str | None = None
    """The name of the idempotency claim that lives as long as this resource."""


class Dataset(Resource):
    rows: int
    column_count: int
    size: int
    """Of the uploaded file, in bytes."""


class FitRequest(Resource):
    spec: Spec
    dataset_id: str | None = None
    """None for an imported model."""
    time_limit: float | None = None


class Failure(BaseModel):
    """Why a fit failed."""

    code: str
    message: str


class Outcome(Record):
    status: Literal["succeeded", "failed", "cancelled"]
    started_at: datetime | None = None
    finished_at: datetime = Field(default_factory=now)
    result: str | None = None
    """The name of the model file, under `results/`."""
    error: Failure | None = None


class Alias(Record):
    name: str
    model_id: str
    updated_at: datetime = Field(default_factory=now)


class Claim(Record):
    """What an Idempotency-Key stands for."""

    id: str
    fingerprint: str
