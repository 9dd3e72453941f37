import { download, modelPath } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { card, field, outcome } from "../widgets.js";

export function exportTab({ id }, signal) {
  function offer(format, query, ...content) {
    const [told, name] = [outcome(), `model.${format}`];
    const call = () => ({ path: modelPath(id, "/export"), query: { format, ...query() } });
    const button = told.button("button.primary", `Download ${name}`, () =>
      download(call(), name, { signal }),
    );
    const command = curl(call, name);
    const section = card(format.toUpperCase(), content, h("div", {}, button), told, command);
    return Object.assign(section, { oninput: command.refresh });
  }

  const table = h("input", { value: "data", spellcheck: false });
  const json = offer(
    "json",
    () => ({}),
    h(
      "p",
      {},
      "The whole model in one file. Import it into another service, or score in Python with no server.",
    ),
    h("pre", {}, h("code", {}, 'mrgl.load("model.json").predict(table)')),
  );
  const sql = offer(
    "sql",
    () => ({ table: table.value }),
    h("p", {}, "One SELECT that gives the same predictions inside SQLite or DuckDB."),
    field("Table to read", table),
  );
  return h("div.split.even", {}, json, sql);
}
