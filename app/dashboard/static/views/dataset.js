// How a table was read, and the form that fits it.
import { send } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { counted, datasetTitle, moment } from "../format.js";
import { card, chooser, deleteButton, field, heading, outcome, select } from "../widgets.js";
import { columnPicker } from "./columns.js";
import { last } from "./home.js";

export async function datasetView({ id, signal }) {
  const path = `datasets/${encodeURIComponent(id)}`;
  const [dataset, told] = [await send({ path }, { signal }), outcome()];
  const facts = [
    counted(dataset.rows, "row"),
    counted(dataset.column_count, "column"),
    moment(dataset.created_at),
  ];
  const reading = card(
    "How it was read",
    h(
      "ul.notes",
      {},
      [typesOf(dataset), ...dataset.notes].map((note) => h("li", {}, note)),
    ),
    last.datasetId === id && h("a", { href: "#/?again" }, "Read it another way"),
    curl(() => ({ path })),
  );
  return [
    heading(
      datasetTitle(dataset),
      facts,
      deleteButton(told, "dataset", "Models fitted to it will stay.", path, "#/"),
    ),
    told,
    ...fitForm(dataset, reading, signal),
  ];
}

function typesOf({ columns }) {
  const counts = ["number", "date", "text"].map((type) => [
    type,
    columns.filter((column) => column.type === type).length,
  ]);
  const gaps = columns.reduce((sum, column) => sum + column.missing, 0);
  const kinds = counts.filter(([, count]) => count).map(([type, count]) => counted(count, `${type} column`));
  return `${kinds.join(", ")}; ${gaps ? counted(gaps, "missing cell") : "no missing cells"}.`;
}

function fitForm(dataset, reading, signal) {
  const names = dataset.columns.map((column) => column.name);
  const column = (name, blank = "None", properties = {}) =>
    chooser(names, blank, { name, ...properties }).element;
  const [told, command] = [outcome(), curl(call)];
  const picker = columnPicker(dataset, roles, command.refresh);
  const families = [["", "From the target"], "gaussian", "binomial", "poisson", "gamma", "tweedie"];
  const methods = [
    ["", "Default"],
    ["auto", "auto: select, then refit"],
    ["cv", "cv: cross-validated lasso"],
    ["theory", "theory: the paper's thresholds"],
  ];
  const form = h(
    "form.card",
    { onsubmit: told.submit(fit) },
    h("h2", {}, "Fit a model"),
    h(
      "div.launch",
      {},
      field("Target", column("target", "Choose a column", { required: true })),
      field(
        "Name",
        h("input", { name: "name", maxLength: 200, placeholder: "Optional", autocomplete: "off" }),
      ),
      h("button.primary", {}, "Fit"),
    ),
    told,
    h(
      "details",
      {},
      h("summary", {}, "More options"),
      h(
        "div.fields",
        {},
        field("Family", select(families, { name: "family" })),
        field("Method", select(methods, { name: "method" })),
        field("Exposure", column("exposure")),
        field("Weights", column("weights")),
        field("Offset", column("offset")),
        field("Hold out by group", column("group")),
        field("Hold out by time", column("time")),
      ),
      field(
        "Further fields of the spec, as JSON",
        h("textarea", {
          name: "more",
          rows: 2,
          spellcheck: false,
          placeholder: '{"terms": {"hour": {"period": 24}}}',
        }),
      ),
    ),
    command,
  );
  form.oninput = () => [picker, command].forEach((part) => part.refresh());
  picker.refresh();

  function given() {
    return Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  }

  /** The role of each column that is not a candidate. */
  function roles() {
    const chosen = given();
    const kinds = ["exposure", "weights", "offset", "group", "time", "target"];
    return new Map(kinds.filter((role) => role in chosen).map((role) => [chosen[role], role]));
  }

  function call() {
    const { group, time, more, ...plain } = given();
    const [picked, further] = [picker.spec(), parsed(more)];
    const json = {
      dataset_id: dataset.id,
      ...plain,
      ...((group || time) && { cv: { group, time } }),
      ...picked,
      ...further,
    };
    if (picked.terms) json.terms = { ...picked.terms, ...further.terms };
    return { path: "models", json };
  }

  async function fit() {
    location.hash = `#/models/${(await send(call(), { signal })).id}`;
  }

  return [h("div.split", {}, form, reading), picker];
}

function parsed(text = "{}") {
  try {
    return { ...JSON.parse(text) };
  } catch (error) {
    throw new Error(`The further fields are not JSON: ${error.message}`);
  }
}
