"""The fields of a date: its year, its month and so on."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

import polars as pl

from fourleaf.ctl.columns.call import Column, ColumnCall
from fourleaf.ctl.functions.arguments import given
from fourleaf.ctl.functions.clocks import near, walls_of, zone_at
from fourleaf.ctl.functions.registry import Body, CallSite, function
from fourleaf.values import calendar
from fourleaf.values.calendar import DAY, HOUR, MINUTE, SECOND
from fourleaf.values.dates import require_gregorian_years
from fourleaf.values.locales import locale_of
from fourleaf.values.vectors import tabulated
from fourleaf.values.zones import Zone

# A field of the clock: the length of the next larger unit, and its own.
_OF_THE_CLOCK = {"hour": (DAY, HOUR), "minute": (HOUR, MINUTE), "second": (MINUTE, SECOND), "millisec": (SECOND, 1)}
_OF_THE_DAY: dict[str, Callable[[int], int]] = {
    "year": lambda days: year if (year := calendar.civil(days)[0]) > 0 else 1 - year,
    "month": lambda days: calendar.civil(days)[1],
    "day": lambda days: calendar.civil(days)[2],
    "weekday": lambda days: calendar.weekday(days) + 1,
}


@lru_cache(maxsize=256)
def _of_the_day(unit: str, locale: str) -> Callable[[int], int]:
    if unit == "year" and locale:
        require_gregorian_years(locale)
    if unit != "week":
        return _OF_THE_DAY[unit]
    rule = locale_of(locale).weeks
    return lambda days: calendar.week_of_year(days, rule)[1]


def _field(date: int | None, unit: str, zone: Zone, locale: str = "") -> int | None:
    if date is None:
        return None
    if unit in _OF_THE_CLOCK:
        turn, length = _OF_THE_CLOCK[unit]
        return zone.wall(date) % turn // length
    return _of_the_day(unit, locale)(zone.wall(date) // DAY)


def _field_column(call: ColumnCall, date: Column, unit: str, zone: Zone, locale: str = "") -> Column:
    walls = walls_of(call, near(call, date.expr.to_physical()), zone)
    if unit in _OF_THE_CLOCK:
        turn, length = _OF_THE_CLOCK[unit]
        return call.result(walls % turn // length)
    by_day = partial(tabulated, compute=_of_the_day(unit, locale), dtype=pl.Int32)
    return call.result(call.over_series(by_day, walls // DAY))


@function(
    "integer date2num(date date, unit unit, string locale?)",
    example=('date2num(2021-01-03, week, "de.DE")', "53"),
    per_site=True,
)
def date_to_number(site: CallSite) -> Body:
    """One field of a date; months count from 1. The locale decides when weeks start. Null gives null."""
    zone, usual = zone_at(site), site.host.defaults.locale
    return lambda date, unit, locale=None: _field(date, given(unit, "the unit"), zone, locale or usual)


@date_to_number.columns
def _(call: ColumnCall, date: Column, unit: Column, locale: Column | None = None) -> Column | None:
    if not unit.constant or unit.value is None or (locale and not locale.constant):
        return None
    name = (locale and locale.value) or call.site.host.defaults.locale
    return _field_column(call, date, unit.value, zone_at(call.site), name)


def _define_getter(name: str, unit: str, example: int, what: str) -> None:
    def bind(site: CallSite) -> Body:
        return lambda date, time_zone=None: _field(date, unit, zone_at(site, time_zone))

    bind.__doc__ = f"{what}, in the given time zone or else the run's. Null gives null."
    define = function(
        f"integer {name}(date date, string timeZone?)",
        example=(f"{name}(2021-03-04 05:06:07)", str(example)),
        per_site=True,
    )

    @define(bind).columns
    def _(call: ColumnCall, date: Column, time_zone: Column | None = None) -> Column | None:
        if time_zone and not time_zone.constant:
            return None
        return _field_column(call, date, unit, zone_at(call.site, time_zone.value if time_zone else None))


_define_getter("getYear", "year", 2021, "The year")
_define_getter("getMonth", "month", 3, "The month, from 1 to 12")
_define_getter("getDay", "day", 4, "The day of the month")
_define_getter("getDayOfWeek", "weekday", 4, "The day of the week, from 1 for Monday to 7")
_define_getter("getHour", "hour", 5, "The hour, from 0 to 23")
_define_getter("getMinute", "minute", 6, "The minute")
_define_getter("getSecond", "second", 7, "The second")
_define_getter("getMillisecond", "millisec", 0, "The millisecond")
