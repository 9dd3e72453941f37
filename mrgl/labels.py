"""Match a label to the category of the same meaning: `1.0` to `1`, `sedan` to `SEDAN`."""

from collections.abc import Hashable
from decimal import Decimal, InvalidOperation
from functools import cached_property

import numpy as np

from mrgl.arrays import IntArray
from mrgl.table import Column

UNSEEN = -1


class LabelMatcher:
    """The same spelling wins.

    Otherwise case and the spelling of numbers are ignored, where one category fits.
    """

    def __init__(self, categories: list[str]) -> None:
        self._exact = {category: position for position, category in enumerate(categories)}

    @cached_property
    def _loose(self) -> dict[Hashable, int]:
        loose: dict[Hashable, int] = {}
        for category, position in self._exact.items():
            meaning = _meaning(category)
            loose[meaning] = UNSEEN if meaning in loose else position
        return loose

    def find(self, label: str) -> int:
        position = self._exact.get(label)
        return self._loose.get(_meaning(label), UNSEEN) if position is None else position

    def positions(self, column: Column, missing: int) -> IntArray:
        """Each cell's position among the categories, UNSEEN, or `missing`."""
        text = column.as_text()
        found: IntArray = np.array([*map(self.find, text.categories), missing])[text.values]
        return found


def _meaning(label: str) -> Hashable:
    folded = label.strip().casefold()
    try:
        number = Decimal(folded)
    except InvalidOperation:
        return folded
    return number if number.is_finite() and "_" not in folded else folded
