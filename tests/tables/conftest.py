import pytest

from app.tables import delimited, json_table, parquet, spill, workbook


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a table of some hundred rows span many blocks, as one of millions does."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2048)
    monkeypatch.setattr(spill, "GROUP_BYTES", 4096)
    for module in (json_table, parquet, workbook):
        monkeypatch.setattr(module, "BLOCK_CELLS", 100)
