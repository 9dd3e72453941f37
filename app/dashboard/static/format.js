const formats = new Map();

export function number(value, digits = 4) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  const notation = size && (size < 1e-4 || size >= 1e12) ? "scientific" : "standard";
  const whole = notation === "standard" && size >= 10 ** digits;
  const precision = whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  const key = [notation, whole, digits].join();
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat("en", { notation, ...precision }));
  return formats
    .get(key)
    .format(value || 0)
    .replace("E", "e")
    .replaceAll("-", "−");
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);

export const moment = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** A cell of the user's table: not grouped, since it may be a year or a code. */
export const cell = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? String(+value.toPrecision(7)) : String(value);

export const modelTitle = (model) => model.name ?? `Model of ${model.target}`;

export const datasetTitle = (dataset) => dataset.name ?? "Unnamed table";
