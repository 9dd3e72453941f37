// A dataset's columns, a page at a time, with the choice of which are candidates and how each enters.
import { h } from "../dom.js";
import { cell, counted, number } from "../format.js";
import { badge, card, empty, matching, pages, select, table } from "../widgets.js";

const SHAPES = {
  curve: null,
  line: { kind: "linear" },
  steps: { basis: "haar" },
  categories: { kind: "categorical" },
};

export function columnPicker(dataset, roles, changed) {
  const all = dataset.columns.map((column, at) => ({ ...column, at }));
  const [excluded, shapes] = [new Set(), new Map()];
  const search = h("input", { type: "search", placeholder: "Find columns", "aria-label": "Find columns" });
  const tally = h("span.hint", { role: "status" });
  const found = () => matching(all, search.value, (column) => column.name);
  let taken = new Map();
  const free = () => all.map((column) => column.name).filter((name) => !taken.has(name));

  function count() {
    const names = free();
    const used = names.filter((name) => !excluded.has(name));
    tally.textContent = `Using ${number(used.length)} of ${counted(names.length, "column")}`;
    changed();
  }

  function use(columns, used) {
    for (const { name } of columns) excluded[used ? "delete" : "add"](name);
    count();
  }

  const tick = (column) =>
    !taken.has(column.name) &&
    h("input", {
      type: "checkbox",
      checked: !excluded.has(column.name),
      "aria-label": `Use ${column.name}`,
      onchange: (event) => use([column], event.target.checked),
    });

  function shape({ name, type }) {
    if (taken.has(name)) return badge(taken.get(name));
    if (type === "text") return h("span.hint", {}, "categories");
    const onchange = (event) => {
      shapes.set(name, event.target.value);
      changed();
    };
    return select(Object.keys(SHAPES), {
      value: shapes.get(name) ?? "curve",
      "aria-label": `Shape of ${name}`,
      onchange,
    });
  }

  const firstCells = ({ at }) =>
    dataset.first_rows.slice(0, 3).map((row) => h("span", {}, cell(row[at] ?? "–")));
  const values = (column) =>
    column.range ? column.range.map(cell).join(" to ") : `${number(column.distinct ?? 0)} distinct`;
  const brief = (column) =>
    `${column.type}, ${values(column)}${column.missing ? `, ${number(column.missing)} missing` : ""}`;
  const columns = [
    ["Use", tick, "tick"],
    ["Column", (column) => [column.name, h("span.hint.narrow", {}, brief(column))], "name"],
    ["Type", (column) => column.type, "wide"],
    ["Values", values, "wide"],
    ["Missing", (column) => number(column.missing), "figure wide"],
    ["First rows", (column) => h("span.samples", {}, firstCells(column)), "wide"],
    ["Enters as", shape],
  ];
  const list = pages(25, (page) =>
    page.length ? table("Columns", columns, page) : empty("No column matches", "Try part of a name."),
  );
  search.oninput = () => list.show(found(), 0);
  const bulk = (label, used) => {
    const onclick = () => {
      use(found(), used);
      list.show(found());
    };
    return h("button.small", { onclick, title: "Applies to every column that the search finds" }, label);
  };

  function refresh() {
    taken = roles();
    list.show(found());
    count();
  }

  /** The spec's fields for these choices. */
  function spec() {
    const names = free();
    const [exclude, features] = [true, false].map((out) =>
      names.filter((name) => excluded.has(name) === out),
    );
    const terms = features.map((name) => [name, SHAPES[shapes.get(name)]]).filter(([, term]) => term);
    // Naming a feature forces it in even if it is an identifier, so that is kept for when it saves a long list.
    const choice =
      exclude.length > Math.max(features.length, 50) ? { features } : exclude.length && { exclude };
    return { ...choice, ...(terms.length && { terms: Object.fromEntries(terms) }) };
  }

  const tools = h("div.row", {}, search, bulk("Use all", true), bulk("Use none", false), tally);
  return Object.assign(card("Columns", tools, list), { refresh, spec });
}
