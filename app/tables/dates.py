"""The spellings of a date or a time, as seconds since 1970 in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mrgl.arrays import BoolArray, FloatArray

ORDERS = ("dmy", "mdy", "ymd")
Moment = tuple[float, float, float]
"""The seconds under each of `ORDERS`; NaN where that order does not fit."""

FIRST_SHORT_YEAR = 1950
"""Two-digit years lie in the century that begins here."""

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = (
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "january february march april may june july august september october november december",
)
_MONTHS = {
    name[:length]: number
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for length in (3, 4, None)
    if name[:length] != "jui"
} | {"mrz": 3}
# Those of RFC 2822, and central Europe's.
_ZONES = {
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "CET": 1,
    "CEST": 2,
}
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\dZ?)")
_YEAR_AFTER_TIME = re.compile(r"(.+?) +(\d\d?) (\d\d:\d\d:\d\d.*) (\d{4})")
_TIME = re.compile(
    r"""(?:^|(?<=\d)T|,?\s(?:at\s)?|(?<=\d{4}):)
    (\d{1,3}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s?(?:([ap])\.?m\.?)?
    \s?(?:Z|UTC|GMT|([ECMP][SD]T|CES?T))?(?:([-+])([01]\d)(?::?([0-5]\d))?)?$""",
    re.VERBOSE | re.IGNORECASE,
)
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/](\d\d)|[年년] ?(\d\d?)[月월](?: ?(\d\d?)[日일])?)")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)/((?:19|20)\d\d)")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_NAMED_MONTH = re.compile(
    r"(?:(\d{1,4})(?:st|nd|rd|th)?[-/. ]*)?([a-zäéû]{3,10})[-/., ]*"
    r"(?:(\d\d?)(?:st|nd|rd|th)?[-/., ]+)?(\d{1,4})"
)
_DOTTED_TIME = re.compile(r"([01]\d|2[0-3])\.([0-5]\d)\.([0-5]\d)")
_LONGEST = 60


def parse_date(text: str, pattern: str | None = None) -> Moment | None:
    """`pattern` is a strptime format to try first."""
    if pattern and (seconds := _by_pattern(text, pattern)) is not None:
        return seconds, seconds, seconds
    if not 0 < len(text) <= _LONGEST:
        return None
    if match := _COMPACT.fullmatch(text):
        text = match.expand(r"\1-\2-\3 \4:\5:\6")
    elif match := _YEAR_AFTER_TIME.fullmatch(text):
        text = match.expand(r"\1 \2 \4 \3")
    seconds = 0.0
    if ":" in text and (time := _TIME.search(text)):
        seconds, text = _time_of_day(time), text[: time.start()].rstrip()
    dmy, mdy, ymd = _day(text)
    moment = dmy + seconds, mdy + seconds, ymd + seconds
    return moment if any(value == value for value in moment) else None


def parse_iso_dates(texts: Sequence[str], absent: BoolArray) -> FloatArray | None:
    """All at once, or None unless all are ISO 8601. Timestamps seldom repeat, so one by one is too slow."""
    array = pa.array(texts, pa.string(), mask=absent)
    if not pc.all(pc.match_substring_regex(array, r"^[12]\d{3}-\d\d-\d\d($|[T ]\d\d:\d\d)")).as_py():
        return None
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            micro = array.cast(pa.timestamp("us", zone)).cast(pa.int64()).cast(pa.float64(), safe=False)
            return np.asarray(micro.to_numpy(zero_copy_only=False) / 1e6)
    return None


def parse_dotted_time(text: str) -> float | None:
    """`18.00.00`, which is a time only when its column is not one of dates."""
    match = _DOTTED_TIME.fullmatch(text)
    return match and 3600.0 * int(match[1]) + 60 * int(match[2]) + int(match[3])


def three_numbers(text: str) -> tuple[str, str, str] | None:
    match = _THREE_NUMBERS.match(text)
    return match and (match[1], match[3], match[4])


def _by_pattern(text: str, pattern: str) -> float | None:
    try:
        moment = datetime.strptime(text, pattern)
    except (ValueError, re.error):
        return None
    # strptime would take any run of four to eight digits for %Y%m%d.
    if text.isdecimal() and moment.strftime(pattern) != text:
        return None
    if moment.year == 1900 and "%y" not in pattern.lower():
        moment = moment.replace(year=1970)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _time_of_day(match: re.Match[str]) -> float:
    hours, minutes, seconds, half, zone_name, sign, zone_hours, zone_minutes = match.groups("")
    hour = int(hours)
    if hour > (12 if half else 24 if match.start() else 999):  # Alone, it may be a duration.
        return nan
    if half:
        hour = hour % 12 + 12 * (half in "pP")
    zone = (
        int(f"{sign}1") * (60 * int(zone_hours) + int(zone_minutes or 0))
        if sign
        else 60 * _ZONES.get(zone_name.upper(), 0)
    )
    return 60 * (60 * hour + int(minutes) - zone) + float(seconds.replace(",", ".") or 0)


@lru_cache(maxsize=2**15)
def _day(text: str) -> Moment:
    if not text:
        return 0.0, 0.0, 0.0
    text = _WEEKDAY.sub("", text.lower())
    if match := _THREE_NUMBERS.fullmatch(text):
        first, _, second, third = match.groups()
        if len(first) < 4:
            ymd = _midnight(first, second, third) if len(second + third) == 4 else nan
            return _midnight(third, second, first), _midnight(third, first, second), ymd
        day = _midnight(first, second, third)
    elif match := _YEAR_FIRST.fullmatch(text):
        day = _midnight(match[1], match[2] or match[3], match[4] or "1")
    elif match := _MONTH_AND_YEAR.fullmatch(text):
        day = _midnight(match[2], match[1], "1")
    elif (match := _NAMED_MONTH.fullmatch(text)) and match[2] in _MONTHS:
        day = _with_named_month(*match.groups(""))
    else:
        day = nan
    return day, day, day


def _with_named_month(before: str, name: str, after: str, last: str) -> float:
    month = str(_MONTHS[name])
    if before and after:
        return nan
    if len(before) == 4:
        return _midnight(before, month, last)
    if before or after:
        return _midnight(last, month, before or after)
    return _midnight(last, month, "1") if len(last) == 4 else nan  # "Jan 24" could be a day or a year.


def _midnight(year: str, month: str, day: str) -> float:
    if len(year) not in (2, 4) or len(day) > 2:
        return nan
    number = int(year) if len(year) == 4 else FIRST_SHORT_YEAR + (int(year) - FIRST_SHORT_YEAR) % 100
    try:
        return 86400.0 * (date(number, int(month), int(day)).toordinal() - _EPOCH)
    except ValueError:
        return nan
