"""Find a model's columns among a table's."""

from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

from app.tables.description import Reading
from app.tables.errors import AmbiguousTable, listed
from mrgl.errors import InvalidData, suggestion


def folded(name: str) -> str:
    return normalize("NFKC", name).casefold()


def match_names(
    needed: Collection[str], present: Sequence[str], why: str = "which the model needs"
) -> dict[str, int]:
    """Each needed name's place. Letter case and width are ignored where that leaves one candidate."""
    exact = {name: place for place, name in enumerate(present)}
    places = {name: exact[name] for name in needed if name in exact}
    if len(places) == len(needed):
        return places
    spare = [name for name in present if name not in places]
    absent = [name for name in needed if name not in places]
    rivals = Counter(folded(name) for name in (*spare, *absent))
    spare_places = {folded(name): exact[name] for name in spare}
    for name in absent:
        if folded(name) in spare_places and rivals[folded(name)] == 2:
            places[name] = spare_places[folded(name)]
    if absent := [name for name in absent if name not in places]:
        raise InvalidData(f"The table lacks {listed(absent)}, {why}.{suggestion(absent[0], spare[:5000])}")
    return places


def match_ids(ids: Sequence[str], present: Sequence[str]) -> dict[str, int]:
    return match_names(dict.fromkeys(ids), present, "which the ids name")


def match_positions(needed: Collection[str], width: int, training: Reading | None) -> dict[str, int]:
    """For a table without a header: its columns are the training table's, with or without the target."""
    if not needed:
        return {}
    if training is None or training.layout.has_header:
        raise InvalidData(
            f"The table seems to have no header, and the model finds its columns ({listed(needed)}) by name. "
            "Put their names on the first line."
        )
    names = training.layout.names
    others = [name for name in names if name and name not in needed]
    if width == len(names) - 1 and len(others) == 1:
        names = [name for name in names if name != others[0]]
    if width != len(names):
        raise AmbiguousTable(
            f"The table has no header and {width} columns, where the training table had {len(names)}. "
            f"Send the same columns, or add a header that names {listed(needed)}."
        )
    return match_names(needed, names)
