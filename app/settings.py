"""Every setting. Each is read from the variable `MRGL_` + its name in capitals."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self

import psutil
from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

LOOPBACK_HOSTS = frozenset({"localhost", "127.0.0.1", "::1"})

Size = Annotated[ByteSize, Field(gt=0)]


def _half_of_memory() -> ByteSize:
    memory = psutil.virtual_memory().total
    # A container's limit, where there is one, is less than the machine's memory.
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path("/sys/fs/cgroup", limit).read_text()))
    return ByteSize(memory // 2)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="MRGL_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Path("mrgl-data")
    workers: NonNegativeInt = min(os.cpu_count() or 1, 4)
    redis_url: SecretStr | None = None
    store_url: str | None = None

    api_key: SecretStr | None = None
    api_key_file: Path | None = None
    cors_origins: Annotated[list[str], NoDecode] = []

    max_upload_bytes: Size = ByteSize(2 * 2**30)
    max_predict_bytes: Size = ByteSize(100 * 10**6)
    max_columns: PositiveInt = 50_000
    max_rows: PositiveInt = 20_000_000
    max_queued_fits: PositiveInt = 1000

    fit_seconds: PositiveFloat = 3600
    fit_memory: Size = Field(default_factory=_half_of_memory)
    fit_threads: PositiveInt = 1
    fit_attempts: PositiveInt = 3
    lease_seconds: Annotated[float, Field(ge=1)] = 15
    sweep_seconds: PositiveFloat = 3600

    pool_size: PositiveInt = 2
    pool_backlog: NonNegativeInt = 64
    pool_memory: Size = Field(default_factory=_half_of_memory)
    pool_seconds: PositiveFloat = 600
    cache_bytes: Size = ByteSize(64 * 2**20)

    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, origins: str | list[str]) -> list[str]:
        listed = origins.replace(",", " ").split() if isinstance(origins, str) else origins
        return [origin.rstrip("/") for origin in listed]

    @field_validator("api_key")
    @classmethod
    def _strip(cls, key: SecretStr | None) -> SecretStr | None:
        """A key pasted from a file often ends in a line break, which no header can carry."""
        return SecretStr(text) if key and (text := key.get_secret_value().strip()) else None

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @field_validator("store_url")
    @classmethod
    def _is_store(cls, url: str | None) -> str | None:
        if url and "://" in url and not url.startswith(("s3://", "file://")):
            raise ValueError("must be a folder or s3://bucket/prefix")
        return url

    @model_validator(mode="after")
    def _any_origin_needs_a_key(self) -> Self:
        if "*" in self.cors_origins and not (self.api_key or self.api_key_file):
            raise ValueError("MRGL_CORS_ORIGINS=* would let every web page in: set MRGL_API_KEY too")
        return self
