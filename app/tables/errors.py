"""Why a table is refused. Each message names the cause and what settles it."""

from collections.abc import Collection
from itertools import islice

from mrgl.errors import MrglError


class TableError(MrglError, ValueError):
    """A table cannot be read. The subclasses say why."""


class UnreadableTable(TableError):
    """The bytes are damaged, empty or no table at all, or an option does not suit them."""

    code = "unreadable_table"


class AmbiguousTable(TableError):
    """The table has two readings, and the message names the option that chooses between them."""

    code = "ambiguous_table"


class TableTooLarge(TableError):
    """The table is past a limit, which the message gives."""

    code = "table_too_large"


def damaged(kind: str, cause: object) -> UnreadableTable:
    reason = str(cause).partition("\n")[0][:200]
    return UnreadableTable(
        f"The {kind} is damaged or cut short ({reason}). "
        "If it was sent with curl -d, which drops bytes, use --data-binary."
    )


def shown(cell: object) -> str:
    """A cell or a name in quotes, cut to a length that suits a message."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(cells: Collection[object], most: int = 5) -> str:
    more = f" and {len(cells) - most:,} more" if len(cells) > most else ""
    return ", ".join(map(shown, islice(cells, most))) + more
