"""Users' text in a plot: which fonts hold its letters, and how it is made to fit."""

import unicodedata
from functools import cache, lru_cache

from matplotlib import font_manager

OWN_FONT = "DejaVu Sans"
"""It comes with matplotlib, and has Latin, Greek, Cyrillic, Hebrew and Arabic."""

_LONGEST = 400


def printable(text: str) -> str:
    """One line, without the control characters that XML forbids."""
    return "".join(
        " " if letter.isspace() else "\ufffd" if unicodedata.category(letter) in ("Cc", "Cn") else letter
        for letter in text[:_LONGEST]
    )


def drawable(text: str) -> tuple[str, list[str]]:
    """The text and the fonts that it needs. A letter that none has is spelled out, and not left as a box."""
    fonts = {letter: _font_with(letter) for letter in text}
    spelled = "".join(letter if fonts[letter] else f"[U+{ord(letter):04X}]" for letter in text)
    return spelled, list(dict.fromkeys([OWN_FONT, *filter(None, fonts.values())]))


def width_of(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def shortened(text: str, size: float, room: float) -> str:
    """Cut from the middle, since names that share a long start often differ at the end."""
    if width_of(text, size) <= room:
        return text
    for kept in range(min(len(text), int(4 * room / size)) - 1, 1, -1):
        short = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
        if width_of(short, size) <= room:
            return short
    return "…"


def wrapped(text: str, size: float, room: float) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and width_of(f"{lines[-1]} {word}", size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


@lru_cache(4096)
def _advance(letter: str) -> float:
    """In units of the font's size. Letters of other fonts are taken to be square."""
    if _font_with(letter) != OWN_FONT:
        return 1.0
    font = font_manager.get_font(font_manager.findfont(OWN_FONT))
    font.set_size(100, 72)
    return float(font.load_char(ord(letter)).linearHoriAdvance) / 65536 / 100


@lru_cache(4096)
def _font_with(letter: str) -> str | None:
    return next((name for name in _font_names() if ord(letter) in _letters_of(name)), None)


@cache
def _font_names() -> list[str]:
    """Ours, then the system's, with the sans-serif ones first. Matplotlib's others are for mathematics."""
    system = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight == 400 and "mpl-data" not in font.fname
    }
    usable = (name for name in system if "lastresort" not in name.lower().replace(" ", ""))
    return [OWN_FONT, *sorted(usable, key=lambda name: ("Sans" not in name, name))]


@cache
def _letters_of(name: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[name]))
    font = font_manager.get_font(path)
    return frozenset(font.get_charmap() if font.scalable else ())
