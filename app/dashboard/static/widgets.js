import { send } from "./api.js";
import { ask } from "./dialogs.js";
import { fill, h } from "./dom.js";

const MOST_CHOICES = 200;
let lists = 0;

export const card = (title, ...content) => h("section.card", {}, title && h("h2", {}, title), content);

export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

export const badge = (word) => h("span", { className: `badge ${word}` }, word);

export const field = (label, control, hint) =>
  h("div", {}, h("label.field", {}, h("span", {}, label), control), hint && h("p.hint", {}, hint));

export const notices = (messages) =>
  messages.length > 0 &&
  h(
    "ul.notices",
    {},
    messages.map((message) => h("li", {}, message)),
  );

export const meter = (share) => h("span.meter", {}, h("span", { style: { width: `${100 * share}%` } }));

export const heading = (title, facts, ...actions) =>
  h(
    "header.heading",
    {},
    h(
      "div",
      {},
      h("h1", {}, title),
      facts &&
        h(
          "p.facts",
          {},
          facts.filter(Boolean).map((fact) => h("span", {}, fact)),
        ),
    ),
    h("div.row", {}, actions),
  );

/** `options` are values, or [value, label] pairs. */
export function select(options, properties) {
  const items = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    properties,
    items.map(([value, label]) => h("option", { value }, label)),
  );
}

/** A control that picks one of `names`, or "". A long list is searched by typing, and never drawn whole. */
export function chooser(names, blank, properties = {}) {
  if (names.length <= MOST_CHOICES) {
    const control = select([["", blank], ...names], properties);
    return { element: control, control };
  }
  const list = h("datalist", { id: `list-${++lists}` });
  const control = h("input", {
    list: list.id,
    placeholder: "Type to search",
    autocomplete: "off",
    ...properties,
  });
  const suggest = () => {
    const found = matching(names, control.value).slice(0, 50);
    fill(
      list,
      found.map((value) => h("option", { value })),
    );
  };
  control.addEventListener("input", suggest);
  control.addEventListener("focus", suggest);
  return { element: [control, list], control };
}

export function matching(items, text, nameOf = (item) => item) {
  const wanted = text.trim().toLowerCase();
  return items.filter((item) => nameOf(item).toLowerCase().includes(wanted));
}

/** `columns` are [heading, item => content, classes]. The class `wide` hides one on a phone. */
export function table(label, columns, items) {
  const row = (item) =>
    h(
      "tr",
      {},
      columns.map(([, show, className]) => h("td", { className }, show(item))),
    );
  const headings = columns.map(([title, , className]) => h("th", { className, scope: "col" }, title));
  return h(
    "div.scroller",
    {},
    h(
      "table",
      { "aria-label": label },
      h("thead", {}, h("tr", {}, headings)),
      h("tbody", {}, items.map(row)),
    ),
  );
}

/** Draws one page of a long list at a time. Call `show(items)` to give it the list. */
export function pages(size, draw) {
  let [all, start] = [[], 0];
  const [content, position] = [h("div"), h("span.hint", { "aria-live": "polite" })];
  const turn = (label, step) =>
    h("button.small", { type: "button", onclick: () => show(all, start + step) }, label);
  const [previous, next] = [turn("Previous", -size), turn("Next", size)];
  const controls = h("div.row.end", {}, position, previous, next);
  function show(items, from = start) {
    if (from < 0 || (from > 0 && from >= items.length)) return;
    [all, start] = [items, from];
    fill(content, draw(all.slice(start, start + size)));
    const [first, last, total] = [start + 1, Math.min(start + size, all.length), all.length];
    position.textContent = `${first.toLocaleString("en")}–${last.toLocaleString("en")} of ${total.toLocaleString("en")}`;
    // A button that is really disabled would drop the keyboard's focus.
    [previous.ariaDisabled, next.ariaDisabled] = [first === 1, last === total];
    controls.hidden = total <= size;
  }
  return Object.assign(h("div.stack", {}, content, controls), { show });
}

/** The place where a task's failure is told. `run(task, button)` marks the button busy meanwhile. */
export function outcome() {
  const box = h("p.problem", { role: "alert", hidden: true });
  async function run(task, button) {
    if (button?.ariaBusy === "true") return;
    if (button) button.ariaBusy = "true";
    try {
      await task();
      box.hidden = true;
    } catch (error) {
      if (error.name !== "AbortError") Object.assign(box, { hidden: false, textContent: error.message });
    } finally {
      if (button) button.ariaBusy = "false";
    }
  }
  const button = (selector, label, task) =>
    h(selector, { type: "button", onclick: (event) => run(task, event.currentTarget) }, label);
  const submit = (task) => (event) => {
    event.preventDefault();
    run(task, event.submitter);
  };
  return Object.assign(box, { run, button, submit });
}

export function deleteButton(told, noun, consequence, path, after) {
  async function remove() {
    if (!(await ask(`Delete this ${noun}?`, "Delete", h("p", {}, consequence), "danger"))) return;
    await send({ method: "DELETE", path });
    location.hash = after;
  }
  return h("button.quiet", { onclick: () => told.run(remove) }, "Delete");
}

/** A label that opens the file dialog. Its input stays reachable by keyboard. */
export function filePicker(selector, content, onFile) {
  const input = h("input.unseen", { type: "file" });
  input.onchange = () => {
    if (input.files[0]) onFile(input.files[0]);
    input.value = "";
  };
  return h(selector, {}, input, content);
}

/** The service's list of `kind`, a page at a time. `reload` fetches again all that is shown. */
export async function listing(kind, query, signal, draw) {
  const [content, told] = [h("div"), outcome()];
  let [items, cursor] = [[], null];
  async function load(kept, limit) {
    const page = await send({ path: kind, query: { ...query, limit, cursor: kept && cursor } }, { signal });
    [items, cursor] = [[...(kept ?? []), ...page[kind]], page.next_cursor];
    const focused = content.contains(document.activeElement) && document.activeElement.href;
    fill(content, draw(items));
    [...content.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
    more.hidden = !cursor;
  }
  const more = told.button("button", "Show more", () => load(items, 25));
  await load(null, 25);
  const reload = () => told.run(() => load(null, Math.min(Math.max(items.length, 25), 1000)));
  return Object.assign(h("div.stack", {}, content, told, h("div", {}, more)), { reload, items: () => items });
}
