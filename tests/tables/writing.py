"""Write a table in each format."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def as_parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


def as_rows(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def as_xlsx(**sheets):
    """Each sheet is a list of rows, or a dict of cells by address."""
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, content in sheets.items():
        sheet = workbook.create_sheet(name)
        for item in content:
            if isinstance(content, dict):
                sheet[item] = content[item]
            else:
                sheet.append(item)
    workbook.save(file)
    return file.getvalue()
