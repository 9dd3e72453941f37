// Upload a table, or pick one that is stored.
import { send } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { datasetTitle, moment, number } from "../format.js";
import { card, empty, field, filePicker, heading, listing, outcome, select, table } from "../widgets.js";

const DETECT = ["", "Detect"];
const REFUSE = ["", "Refuse"];

/** The last upload, kept so that it can be read another way without being picked again. */
export const last = { file: null, datasetId: null, options: {} };

export async function homeView({ query, signal }) {
  return [
    heading("Start with a table", ["Name a target, and see which columns matter and the curve of each."]),
    uploader(query.has("again") && last.file !== null, signal),
    card("Datasets", await listing("datasets", {}, signal, datasetTable)),
  ];
}

function uploader(again, signal) {
  const told = outcome();
  const [progress, status] = [
    h("progress", { hidden: true, "aria-label": "Upload" }),
    h("span.hint", { role: "status" }),
  ];
  const retry = h("button.primary", { hidden: !again }, `Read ${last.file?.name} again`);
  const form = h("form.stack", { onsubmit: told.submit(upload) }, optionFields(), h("div", {}, retry));
  const options = h("details", { open: again }, h("summary", {}, "Reading options"), form);
  for (const [name, value] of Object.entries(again ? last.options : {})) form.elements[name].value = value;

  function call(file = retry.hidden ? { name: "table.csv" } : last.file) {
    const { missing, text, skip, keep, ...query } = Object.fromEntries(new FormData(form));
    for (const [name, cells] of Object.entries({ missing, text, skip, keep })) {
      query[name] = cells.split("\n").map((line) => line.trim());
    }
    return { path: "datasets", query: { name: file.name.slice(0, 200), ...query }, file };
  }

  function onUpload(share) {
    if (share < 1) progress.value = share;
    else progress.removeAttribute("value");
    status.textContent = `${share < 1 ? "Sending" : "Reading"} ${last.file.name}…`;
  }

  async function upload() {
    if (!progress.hidden) return;
    progress.hidden = false;
    try {
      const { id } = await send(call(last.file), { signal, onUpload });
      Object.assign(last, { datasetId: id, options: Object.fromEntries(new FormData(form)) });
      location.hash = `#/datasets/${id}`;
    } catch (error) {
      Object.assign(retry, { hidden: false, textContent: `Read ${last.file.name} again` });
      options.open ||= ["ambiguous_table", "unreadable_table"].includes(error.code);
      throw error;
    } finally {
      progress.hidden = true;
      fill(status);
      command.refresh();
    }
  }

  function take(file) {
    if (!progress.hidden) return;
    Object.assign(last, { file, datasetId: null });
    told.run(upload);
  }

  const zone = filePicker(
    "label.drop",
    [
      h("strong", {}, "Drop a file here, or ", h("u", {}, "choose one")),
      h("span.hint", {}, "CSV, TSV, JSON, Parquet or Excel"),
      progress,
      status,
    ],
    take,
  );
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files[0]) take(dataTransfer.files[0]);
  };
  const command = curl(call);
  form.oninput = command.refresh;
  return card(null, zone, told, options, command);
}

/** Each is labelled with its query parameter too, since that is how a refusal names it. */
function optionFields() {
  const option = (name, label, control) =>
    field([label, " ", h("code", {}, name)], Object.assign(control, { name }));
  const text = (placeholder) => h("input", { placeholder });
  const lines = (placeholder) => h("textarea", { rows: 2, placeholder });
  return h(
    "div.fields.options",
    {},
    option(
      "delimiter",
      "Separator",
      select([DETECT, [",", "Comma"], [";", "Semicolon"], ["tab", "Tab"], ["|", "Bar"], ["space", "Spaces"]]),
    ),
    option("decimal", "Decimal mark", select([DETECT, [".", "Point: 1.5"], [",", "Comma: 1,5"]])),
    option(
      "date_format",
      "Dates",
      select([DETECT, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]]),
    ),
    option("header", "Header", text("true, false or a line number")),
    option("sheet", "Sheet", text("A name or a number")),
    option("ragged", "Uneven rows", select([REFUSE, ["fill", "Fill with missing"], ["skip", "Leave out"]])),
    option("repeated", "Repeated names", select([REFUSE, ["rename", "Rename"]])),
    option("missing", "Also missing", lines("One a line, such as -200")),
    option("text", "Keep as text", lines("One column a line")),
    option("skip", "Rows to skip", lines("One a line; -1 is the last")),
    option("keep", "Rows to keep", lines("One a line")),
  );
}

function datasetTable(datasets) {
  if (!datasets.length) return empty("No datasets yet", "The tables that you upload will be listed here.");
  const columns = [
    ["Name", (dataset) => h("a", { href: `#/datasets/${dataset.id}` }, datasetTitle(dataset)), "name"],
    ["Rows", (dataset) => number(dataset.rows), "figure"],
    ["Columns", (dataset) => number(dataset.column_count), "figure"],
    ["Uploaded", (dataset) => moment(dataset.created_at), "figure wide"],
  ];
  return table("Datasets", columns, datasets);
}
