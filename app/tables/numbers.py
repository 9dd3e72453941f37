"""The spellings of a number."""

import re
from math import nan
from typing import NamedTuple

from app.tables.options import Decimal

MARKS: tuple[Decimal, Decimal] = (".", ",")
"""The decimal marks, in the order of `Number.values`."""

_TO_ASCII = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # Full-width forms.
    **str.maketrans("−–‐‑’\u00a0\u2009\u202f", "----'   "),
}
_CURRENCY = r"[A-Z]{0,2}[$¢£¥\u20a0-\u20bf]|(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN)(?![A-Z])"
_NUMBER = re.compile(
    rf"""(?P<sign>[-+]?)\ *(?P<before>{_CURRENCY})?\ *(?P<open>\()?(?P<late_sign>[-+]?)
    (?P<digits>[.,]?\d(?:[\d.,']|\ (?=\d))*)
    (?:(?:[eE]|[dD](?=[-+]\d\d))(?P<exponent>[-+]?\d{{1,4}}))?(?(open)\))
    \ *(?:(?P<after>%|{_CURRENCY})|(?P<unit>(?:[^\W\d_]|°)(?:[^\W\d_]|[°/]){{0,11}}[23]?))?""",
    re.VERBOSE,
)
# Thousands come in threes, or in India in twos and a last three.
_GROUPED = re.compile(r"(?:[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_LONGEST = 400


class Number(NamedTuple):
    values: tuple[float, float]
    """With a decimal point, and with a decimal comma; NaN where that reading does not fit."""
    sign: str = ""
    """A percent or currency sign."""
    unit: str = ""
    """Any other word after the digits. Whether that makes the cell a number depends on its column."""
    grouped: bool = False


def parse_number(text: str) -> Number | None:
    if len(text) > _LONGEST:
        return None
    if text.isdecimal():
        return Number((float(text),) * 2)
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus.
        text = "-" + text[1:-1]
    elif text.endswith("-") and ("." in text or "," in text):  # As SAP writes it.
        text = "-" + text[:-1]
    match = _NUMBER.fullmatch(text)
    if match is None:
        infinite = text.lower().removeprefix("-").removeprefix("+") in ("inf", "infinity")
        return Number((float(text),) * 2) if infinite and text[:2] != "-+" else None
    sign, before, bracket, late_sign, digits, exponent, after, unit = match.groups("")
    signs = sign + late_sign + bracket
    if len(signs) > 1 or (before and (after or unit)):
        return None
    # A percentage moves the exponent, since 12.3 / 100 is not the float 0.123.
    frame = f"{'-' if signs in ('-', '(') else ''}%se{int(exponent or 0) - 2 * (after == '%')}"
    point = _value(digits, frame, exponent)
    comma = nan if digits[-1] == "," else _value(digits.translate(_SWAP_MARKS), frame, exponent)
    if point != point and comma != comma:
        return None
    grouped = digits.count(".") + digits.count(",") > 1
    return Number((point, comma), before or after, unit, grouped)


def _value(digits: str, frame: str, exponent: str) -> float:
    if digits.replace(".", "", 1).isdecimal():
        return float(frame % digits)
    match = None if exponent else _GROUPED.fullmatch(digits)
    return float(frame % digits.replace(match[1] or ",", "")) if match else nan
