"""Why a table is refused. Each message names the cause and what settles it."""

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
