import pytest

from app.tables import json_table, parquet, spill, splitting, workbook


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a table of some hundred rows span many blocks, as one of millions does."""
    monkeypatch.setattr(splitting, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(spill, "HELD_BYTES", 4096)
    for module in (json_table, parquet, workbook):
        monkeypatch.setattr(module, "BLOCK_CELLS", 100)
