"""Every error that the library raises on purpose. The message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class MrglError(Exception):
    """An error with a stable `code` for programs and a message for people."""

    code = "error"


class InvalidSpec(MrglError, ValueError):
    """The spec or an argument contradicts itself or the table."""

    code = "invalid_spec"


class InvalidData(MrglError, ValueError):
    """The table's values cannot be fitted or predicted."""

    code = "invalid_data"


class InvalidModel(MrglError, ValueError):
    """A model file is damaged, or comes from a newer release."""

    code = "invalid_model"


class UnknownComponent(MrglError, LookupError):
    """The model has no term of that name."""

    code = "unknown_component"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest known name, or nothing when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
