"""Has Polars open a Parquet file so that it reads every value as it was written."""

from __future__ import annotations

from pathlib import Path
from typing import IO, Any

import polars as pl

_NANOSECONDS = pl.Datetime("ns")


def scan_of(file: Path | IO[bytes]) -> pl.LazyFrame:
    """Spark's and Hive's INT96 timestamps come in microseconds: in nanoseconds, 9999 would silently be 2262."""
    scan = _scan(file)
    schema = scan.collect_schema()
    wider = {
        name: coarse
        for name, dtype in schema.items()
        if (coarse := _in_microseconds(dtype)) != dtype and _decodes_as(file, name, coarse)
    }
    return _scan(file, schema={**schema, **wider}) if wider else scan


def _scan(file: Path | IO[bytes], **options: Any) -> pl.LazyFrame:
    if not isinstance(file, Path):
        file.seek(0)
    return pl.scan_parquet(file, glob=False, hive_partitioning=False, **options)


def _decodes_as(file: Path | IO[bytes], column: str, dtype: Any) -> bool:
    """Polars does not say which columns are INT96, but gives only those in whatever unit is asked for."""
    try:
        _scan(file, schema={column: dtype}, extra_columns="ignore").head(1).collect()
    except pl.exceptions.SchemaError:
        return False
    return True


def _in_microseconds(dtype: Any) -> Any:
    match dtype:
        case pl.List():
            return pl.List(_in_microseconds(dtype.inner))
        case pl.Map():
            return pl.Map(_in_microseconds(dtype.key), _in_microseconds(dtype.value))
        case pl.Struct():
            return pl.Struct({one.name: _in_microseconds(one.dtype) for one in dtype.fields})
    return pl.Datetime("us") if dtype == _NANOSECONDS else dtype
