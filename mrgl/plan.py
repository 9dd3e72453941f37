"""Check a spec against a table, and settle every choice that it leaves open."""

from collections import Counter
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from mrgl.errors import InvalidData, InvalidSpec, suggestion
from mrgl.folds import fold_labels
from mrgl.notices import counted
from mrgl.response import Response, choose_family, read_response
from mrgl.results import TermKind
from mrgl.spec import BasisName, Spec, TermSpec
from mrgl.table import Table

FEWEST_ROWS = 5
SpecType = TypeVar("SpecType", bound=Spec)
DEFAULT_TERM = TermSpec()


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to build one term."""

    name: str
    kind: TermKind
    named: bool
    """The spec asks for this column, so it is not left out on suspicion."""
    penalized: bool = True
    basis: BasisName = "spline"
    period: float | None = None
    min_level: int = 0
    max_level: int = 0
    members: tuple["Recipe", ...] = ()


@dataclass(frozen=True)
class Plan(Generic[SpecType]):
    spec: SpecType
    """With its family, power and positive class filled in."""
    classes: list[str]
    response: Response
    recipes: list[Recipe]
    """In order of name, so that the table's column order does not matter."""

    @property
    def memory_bytes(self) -> int:
        """An estimate of the fit's peak memory: the sparse design, the maps to levels, residuals and Gram
        matrices.
        """
        rows, fits = len(self.response.rows), self.spec.cv.folds + 1
        widths = np.array([2**recipe.max_level + 4 for recipe in self.recipes], float)
        cells = rows * sum(len(recipe.members) or 1 for recipe in self.recipes)
        working = min(widths.sum(), 2000)
        return int(150e6 + 64 * cells + 8 * (widths**2).sum() + 40 * rows * fits + 16 * fits * working**2)


def check(table: Table, spec: SpecType) -> Plan[SpecType]:
    """Refuse all that can be refused without reading the features."""
    roles = _check_names(table, spec)
    choices, classes = choose_family(table, spec)
    spec = spec.model_copy(update=choices)
    response = read_response(table, spec, classes)
    if len(response.rows) < FEWEST_ROWS:
        raise InvalidData(
            f"Only {counted(len(response.rows), 'row')} with a target and a positive weight: a fit needs at "
            f"least {FEWEST_ROWS} to tell signal from noise. Send more rows."
        )
    if spec.family == "binomial" and not 0 < response.y.mean() < 1:
        raise InvalidData(
            f"The target {spec.target!r} has one class only. A binomial fit needs rows of both."
        )
    fold_labels(table, spec.cv, response.rows)
    return Plan(spec, classes, response, _recipes(table, spec, roles, len(response.rows)))


def _check_names(table: Table, spec: Spec) -> dict[str, str]:
    """Returns the role of each column that cannot be a feature."""
    given = {"target": spec.target, "weights": spec.weights, "offset": spec.offset, "exposure": spec.exposure}
    given |= {"cv.group": spec.cv.group, "cv.time": spec.cv.time}
    mentions = [(field, name) for field, name in given.items() if name is not None]
    roles = {name: field for field, name in reversed(mentions)}
    if [name for _, name in mentions].count(spec.target) > 1:
        raise InvalidSpec(f"{spec.target!r} is the target, so it can have no other role.")
    members = [name for names in spec.groups.values() for name in names]
    wanted = [("features", name) for name in spec.features or []] + [("groups", name) for name in members]
    wanted += [("terms", name) for name in spec.terms if name not in spec.groups]
    for field, name in mentions + wanted + [("exclude", name) for name in spec.exclude]:
        if name not in table.types:
            raise InvalidSpec(
                f"`{field}` names {name!r}, which is not a column.{suggestion(name, table.types)}"
            )
    excluded = set(spec.exclude)
    for field, name in wanted:
        if name in roles or name in excluded:
            other = roles.get(name, "exclude")
            raise InvalidSpec(
                f"{name!r} is in `{field}` and in `{other}`, which is never a feature. Remove one."
            )
    for name, count in Counter(members).items():
        if count > 1:
            raise InvalidSpec(f"{name!r} is in `groups` {count} times. A column can be in one group, once.")
    for name, names in spec.groups.items():
        if name in table.types and name not in names:
            raise InvalidSpec(f"The group {name!r} has the name of a column. Rename the group.")
    return roles


def _recipes(table: Table, spec: Spec, roles: dict[str, str], rows: int) -> list[Recipe]:
    named = {*(spec.features or []), *spec.terms}
    grouped = {name for names in spec.groups.values() for name in names}
    candidates = set(table.types) if spec.features is None else named
    columns = candidates - grouped - set(spec.groups) - set(roles) - set(spec.exclude)
    if not columns and not grouped and spec.features is None:
        raise InvalidSpec(
            f"No column is left to explain {spec.target!r} with. Check `exclude` and the delimiter."
        )
    finest = _default_max_level(rows, len(columns))
    recipes = [_column_recipe(table, spec, name, name in named, rows, finest) for name in columns]
    for name, names in spec.groups.items():
        options = spec.terms.get(name, DEFAULT_TERM)
        if options.model_copy(update={"penalized": True}) != DEFAULT_TERM and name not in names:
            raise InvalidSpec(f"The group {name!r} takes only `penalized`. Set other options on its columns.")
        members = tuple(_member_recipe(table, spec, member, name) for member in sorted(names))
        recipes.append(Recipe(name, "group", True, options.penalized, members=members))
    return sorted(recipes, key=lambda recipe: recipe.name)


def _default_max_level(rows: int, columns: int) -> int:
    """Eight rows for each function, and maps to levels of at most twice a large table's size."""
    level = min(max((rows // 8).bit_length() - 1, 2), 7)
    while level > 2 and columns * 4**level > 10e6 + 2 * columns * rows:
        level -= 1
    return level


def _column_recipe(table: Table, spec: Spec, name: str, named: bool, rows: int, finest: int) -> Recipe:
    options = spec.terms.get(name, DEFAULT_TERM)
    kind = _kind(table, name, options)
    if kind != "smooth":
        return Recipe(name, kind, named, options.penalized)
    min_level = spec.min_level if options.min_level is None else options.min_level
    max_level = spec.max_level if options.max_level is None else options.max_level
    if max_level is None:
        # Nothing shrinks an unpenalised curve, so it gets few functions.
        max_level = max(min_level, finest if options.penalized else min(finest, 3))
    if max_level < min_level:
        raise InvalidSpec(f"{name!r} has max_level {max_level}, below its min_level {min_level}.")
    if 2**max_level >= rows:
        raise InvalidSpec(
            f"Level {max_level} of {name!r} needs more than {2**max_level} rows, and there are {rows}. Set "
            f"the levels to {(rows - 1).bit_length() - 1} or less."
        )
    basis = options.basis or ("fourier" if options.period else spec.basis)
    max_level = max(max_level, 1 if basis == "haar" else 0)
    return Recipe(name, kind, named, options.penalized, basis, options.period, min_level, max_level)


def _member_recipe(table: Table, spec: Spec, name: str, group: str) -> Recipe:
    options = spec.terms.get(name, DEFAULT_TERM)
    if options.kind == "smooth" or _smooth_options(options) or not (options.penalized or name == group):
        raise InvalidSpec(
            f"{name!r} is in the group {group!r}, so it takes only `kind`: linear or categorical."
        )
    return Recipe(name, "categorical" if _kind(table, name, options) == "categorical" else "linear", True)


def _kind(table: Table, name: str, options: TermSpec) -> TermKind:
    if table.types[name] != "text":
        return options.kind or "smooth"
    if options.kind in ("smooth", "linear") or _smooth_options(options):
        raise InvalidSpec(
            f"{name!r} holds text, so it can only be categorical. Check how the column was read."
        )
    return "categorical"


def _smooth_options(options: TermSpec) -> bool:
    return any(
        value is not None for value in (options.basis, options.period, options.min_level, options.max_level)
    )
