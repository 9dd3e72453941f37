import { h } from "./dom.js";

/** Show a modal question, and resolve to whether it was confirmed. */
export function ask(title, verb, content, kind = "primary") {
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form.stack",
      { method: "dialog" },
      h("h2", {}, title),
      content,
      h(
        "div.row.end",
        {},
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h(`button.${kind}`, { value: "yes" }, verb),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
