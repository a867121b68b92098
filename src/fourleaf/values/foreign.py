"""Frames from and for the outside world, of any Polars types. Nothing is lost on the way without a word."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import polars as pl
from polars.datatypes import DataTypeClass

from fourleaf.errors import FourleafError
from fourleaf.model.metadata import Field, FieldType, Metadata
from fourleaf.model.settings import Defaults
from fourleaf.values import numeric, variant
from fourleaf.values.calendar import DAY
from fourleaf.values.column_names import columns_for, record_of
from fourleaf.values.frames import DATE, MAX_DIGITS, dtype_of, element_of, from_values
from fourleaf.values.storing import try_store_column
from fourleaf.values.text import null_refused, read_column
from fourleaf.values.vectors import left_over, nulls, where
from fourleaf.values.zones import Zone, zone_of

# Or else Polars refuses a whole file or frame over a zone such as +05:30, which pandas has.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

Column = tuple[pl.Series, list[FourleafError]]  # null in the rows that have an error
Warn = Callable[[str], object]

INSTANT_PATTERN = "yyyy-MM-dd HH:mm:ss.SSS"
_PER_MILLISECOND = {"ms": 1, "us": 1_000, "ns": 1_000_000}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def zone_for(field: Field, defaults: Defaults) -> Zone:
    return zone_of(field.time_zone or defaults.time_zone)


def field_of(name: str, dtype: pl.DataType | DataTypeClass) -> Field:
    """The field that holds a column of this type. What no other field holds is a variant."""
    if isinstance(dtype, pl.BaseExtension):
        return field_of(name, dtype.ext_storage())
    if isinstance(dtype, pl.List | pl.Array) or (isinstance(dtype, pl.Map) and dtype.key == pl.String):
        inner = dtype.value if isinstance(dtype, pl.Map) else dtype.inner
        if not inner.is_nested():
            return replace(field_of(name, inner), container="map" if isinstance(dtype, pl.Map) else "list")
    if dtype.is_nested() or dtype == pl.Object:
        return Field(name, FieldType.VARIANT)
    if isinstance(dtype, pl.Decimal):
        return Field(name, FieldType.DECIMAL, length=dtype.precision or MAX_DIGITS, scale=dtype.scale)
    if dtype in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16):
        return Field(name, FieldType.INTEGER)
    if dtype in (pl.Int64, pl.UInt32, pl.Duration):
        return Field(name, FieldType.LONG)
    if dtype.is_integer():
        return Field(name, FieldType.DECIMAL, length=20 if dtype == pl.UInt64 else MAX_DIGITS, scale=0)
    if dtype.is_temporal():
        pattern = "yyyy-MM-dd" if dtype == pl.Date else "HH:mm:ss.SSS" if dtype == pl.Time else None
        return Field(name, FieldType.DATE, format=pattern or INSTANT_PATTERN)
    if dtype.is_float():
        return Field(name, FieldType.NUMBER)
    if dtype == pl.Boolean:
        return Field(name, FieldType.BOOLEAN)
    return Field(name, FieldType.BYTE if dtype == pl.Binary else FieldType.STRING)


def metadata_of(name: str, schema: Mapping[str, pl.DataType]) -> Metadata:
    return record_of(name, (field_of(column, dtype) for column, dtype in schema.items()))


def import_frame(frame: pl.DataFrame, metadata: Metadata, defaults: Defaults) -> pl.DataFrame:
    """The frame as an edge carries it. Raises, with `row`, for the first value that its field cannot hold exactly."""
    sources = columns_for(metadata.fields, frame.columns)
    columns = [import_column(frame[sources[field.name]], field, defaults) for field in metadata.fields]
    if errors := [error for _, found in columns for error in found]:
        raise min(errors, key=lambda error: error.row or 0)
    return pl.DataFrame([values for values, _ in columns])


def import_column(series: pl.Series, field: Field, defaults: Defaults, warn: Warn | None = None) -> Column:
    """A field's column. With `warn`, surplus decimals and parts of a millisecond are cut off and told, not refused.

    Dates and times without a zone are in the field's. NaN is null, and a duration is a number of milliseconds.
    """
    series = _plain(series)
    if field.container and series.dtype != pl.Null:
        column = _containers(series, field, defaults, warn)
    elif series.dtype == pl.String and field.type not in (FieldType.STRING, FieldType.VARIANT):
        return read_column(series, field, defaults)
    else:
        column = _scalars(series, field, defaults, warn)
    return with_nulls_settled(column, field, defaults)


def takes_own_type_unseen(field: Field) -> bool:
    """Whether `import_column` has nothing to do for a column that has the field's own dtype."""
    return field.nullable and field.type not in (FieldType.NUMBER, FieldType.VARIANT)


def with_nulls_settled(column: Column, field: Field, defaults: Defaults) -> Column:
    """In a field that is not nullable, nulls become its default or an error."""
    values, errors = column
    if field.nullable or not values.has_nulls():
        return values.alias(field.name), errors
    values = try_store_column(values, field, defaults)
    return values, [*errors, *(null_refused(field).at(row=row) for row in values.is_null().arg_true())]


def refusals(bad: pl.Series, series: pl.Series, field: Field, message: str) -> list[FourleafError]:
    """An error for each row where `bad` is true."""
    if not bad.any():
        return []
    found = zip(bad.arg_true().to_list(), series.filter(bad).to_list(), strict=True)
    return [FourleafError(message, row=row, field=field.name, value=str(value)) for row, value in found]


def export_frame(frame: pl.DataFrame, metadata: Metadata) -> pl.DataFrame:
    """An edge's frame for other programs: fields under their names, dates as instants in UTC, variants as JSON."""
    return frame.select(
        _json_column(frame[field.name]) if field.type is FieldType.VARIANT else field.name for field in metadata.fields
    )


def _plain(series: pl.Series) -> pl.Series:
    match dtype := series.dtype:
        case pl.BaseExtension():
            return _plain(series.ext.storage())
        case pl.Categorical() | pl.Enum():
            return series.cast(pl.String)
        case pl.Datetime() if (dtype.time_zone or "").startswith(("+", "-")):  # Polars cannot work in such a zone
            return series.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    return series


def _scalars(series: pl.Series, field: Field, defaults: Defaults, warn: Warn | None) -> Column:
    dtype, kind = series.dtype, field.type
    if dtype == pl.Null:
        return nulls(series, dtype_of(field)), []
    if kind is FieldType.VARIANT:
        return _variants(series, field, defaults)
    if dtype == dtype_of(field):
        may_hold_nan = kind is FieldType.NUMBER and math.isnan(series.sum())
        return series.fill_nan(None) if may_hold_nan else series, []
    if isinstance(dtype, pl.Duration) and kind.is_numeric:
        values, errors = _milliseconds(series, field, _PER_MILLISECOND[dtype.time_unit or "us"], warn)
        values, more = _numbers(values, field, warn)
        return values, errors + more
    if dtype.is_temporal() and kind.is_whole:
        return _numbers(series.to_physical(), field, warn)
    if dtype in (pl.Date, pl.Time, pl.Datetime) and kind is FieldType.DATE:
        return _dates(series, field, defaults, warn)
    if dtype.is_numeric() and kind.is_numeric:
        return _numbers(series, field, warn)
    if kind is FieldType.STRING and dtype == pl.Binary:
        return _decoded(series, field)
    if kind is FieldType.STRING and not dtype.is_nested() and dtype != pl.Object:
        return series.dt.to_string("iso") if dtype.is_temporal() else series.cast(pl.String), []
    raise _unfit(series, field)


def _unfit(series: pl.Series, field: Field) -> FourleafError:
    def spelled(one: Field) -> str:
        return f"{one.container} of {one.type}" if one.container else one.type

    fitting = spelled(field_of("", series.dtype))
    message = f"a column of {series.dtype} cannot be read as {spelled(field)}: make the field's type {fitting}"
    return FourleafError(message, field=field.name)


def _cut(column: Column, series: pl.Series, lost: pl.Series, field: Field, message: str, warn: Warn | None) -> Column:
    values, errors = column
    if not lost.any():
        return column
    if warn:
        warn(f"field {field.name}: values were cut, as {message}")
        return column
    return where(~lost.fill_null(False), values), errors + refusals(lost, series, field, message)


def _numbers(series: pl.Series, field: Field, warn: Warn | None) -> Column:
    if series.dtype.is_float():
        series = series.fill_nan(None)
        if series.dtype != pl.Float64 and field.type is FieldType.DECIMAL:  # 0.7 is not to become 0.69999
            series = series.cast(pl.String).cast(pl.Float64)
    plain = replace(field, nullable=True)
    values = try_store_column(series, plain, Defaults())
    errors = refusals(left_over(series, values), series, field, f"the value is out of the range of the {field.type}")
    if series.dtype.is_integer() and field.type is not FieldType.NUMBER:
        return values, errors
    if series.dtype.is_float():
        back = numeric.convert_column(values, Field("", FieldType.NUMBER))
        lost = back.fill_null(values.cast(pl.String).cast(pl.Float64)) if back.has_nulls() else back
        lost = lost != series.cast(pl.Float64)
    else:
        back = values.cast(pl.String) if values.dtype.is_float() and series.dtype.is_decimal() else values
        lost = back.cast(series.dtype, strict=False).ne_missing(series) & values.is_not_null()
    if field.type is FieldType.DECIMAL:
        return _cut((values, errors), series, lost, field, f"the field keeps {field.scale} decimals", warn)
    message = f"a field of type {field.type} cannot hold the value exactly: make it a decimal"
    return _cut((values, errors), series, lost, field, message, warn if field.type is FieldType.NUMBER else None)


def _milliseconds(series: pl.Series, field: Field, per_millisecond: int, warn: Warn | None) -> Column:
    ticks = series.to_physical()
    if per_millisecond == 1:
        return ticks, []
    message = "the field keeps whole milliseconds; a string field keeps all digits"
    return _cut((ticks // per_millisecond, []), series, ticks % per_millisecond != 0, field, message, warn)


def _dates(series: pl.Series, field: Field, defaults: Defaults, warn: Warn | None) -> Column:
    dtype = series.dtype
    if dtype == pl.Date:
        times, errors = series.to_physical().cast(pl.Int64) * DAY, list[FourleafError]()
    else:
        unit = dtype.time_unit if isinstance(dtype, pl.Datetime) else "ns"
        times, errors = _milliseconds(series, field, _PER_MILLISECOND[unit], warn)
    if not (isinstance(dtype, pl.Datetime) and dtype.time_zone):
        times = zone_for(field, defaults).instants(times)
    return times.cast(DATE), errors


def _decoded(series: pl.Series, field: Field) -> Column:
    try:
        return series.cast(pl.String), []
    except pl.exceptions.PolarsError:
        raise FourleafError("the column's bytes are not UTF-8 text: make it a byte field", field=field.name) from None


def _containers(series: pl.Series, field: Field, defaults: Defaults, warn: Warn | None) -> Column:
    if field_of("", series.dtype).container != field.container:
        raise _unfit(series, field)
    if series.dtype == dtype_of(field) and field.type not in (FieldType.NUMBER, FieldType.VARIANT):
        return series, []
    lists = series.map.values() if field.container == "map" else series
    lists = lists.arr.to_list() if isinstance(lists.dtype, pl.Array) else lists
    lengths = lists.list.len()
    flat = pl.DataFrame({"item": lists}).with_row_index("row").filter(lengths > 0).explode("item")
    items, errors = import_column(flat["item"], element_of(field), defaults, warn)
    for error, row in zip(errors, flat["row"].gather([error.row or 0 for error in errors]), strict=True):
        error.row = row
    if field.container == "map":
        keys = series.map.keys().filter(lengths > 0)
        items = pl.DataFrame({"key": keys.explode(), "value": items}).to_struct()
    grouped = flat.with_columns(item=items).group_by("row", maintain_order=True).agg("item")["item"]
    places = (lengths > 0).cum_sum() * (lengths > 0)  # 0 is the empty list, and null stays null
    return pl.concat([items.clear().implode(), grouped]).gather(places).cast(dtype_of(field)), errors


def _variants(series: pl.Series, field: Field, defaults: Defaults) -> Column:
    zone = zone_for(field, defaults)

    def boxed(value: Any) -> Any:
        match value:
            case dict():
                return {boxed(key): boxed(item) for key, item in value.items()}
            case list() | tuple():
                return list(map(boxed, value))
            case int() if type(value) is int and not -(2**31) <= value < 2**31:
                return variant.Long(value) if -(2**63) <= value < 2**63 else Decimal(value)
            case datetime() if value.microsecond % 1000:
                return value.isoformat()
            case datetime():
                since = (value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH
                whole = since // timedelta(milliseconds=1)
                return variant.Date(whole if value.tzinfo else zone.instant(whole))
            case date():
                return boxed(datetime.combine(value, time()))
            case time() | timedelta():
                return str(value)
        return value

    try:
        return from_values(list(map(boxed, series.to_list())), field), []
    except FourleafError as error:
        raise error.at(field=field.name) from None


def _json_column(series: pl.Series) -> pl.Series:
    from fourleaf.values.variant_json import json_of

    if series.dtype.is_nested():
        raise FourleafError("a list or map of variants cannot be written: use one variant", field=series.name)
    texts = [None if data is None else json_of(variant.decode(data)) for data in series.to_list()]
    return from_values(texts, Field(series.name))
