import { hasKey, methodOf, urlOf } from "./api.js";
import { h } from "./dom.js";

const quoted = (word) => (/^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function command(call, output) {
  const lines = [`curl ${call.method ? `-X ${methodOf(call)} ` : ""}${quoted(urlOf(call))}`];
  if (hasKey()) lines.push('-H "Authorization: Bearer $MRGL_API_KEY"');
  for (const header of Object.entries(call.headers ?? {})) lines.push(`-H ${quoted(header.join(": "))}`);
  if (call.json) lines.push(`-d ${quoted(JSON.stringify(call.json))}`);
  // Without "./", a file called "-" would mean curl's own input.
  if (call.file) lines.push(`--data-binary ${quoted(`@./${call.file.name}`)}`);
  if (output) lines.push(`-o ${quoted(output)}`);
  return lines.join(" \\\n  ");
}

/** A disclosure with the curl command for `describe()`. Call its `refresh` when that changes. */
export function curl(describe, output) {
  const code = h("code");
  const refresh = () => {
    if (!details.open) return;
    copy.textContent = "Copy";
    try {
      code.textContent = command(describe(), output);
    } catch (error) {
      code.textContent = `# ${error.message}`;
    }
  };
  const copy = h("button.small", { type: "button", "aria-live": "polite" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      // A page on plain HTTP has no clipboard, unless it is on localhost.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
  };
  const details = h(
    "details.curl",
    { ontoggle: refresh },
    h("summary", {}, "Show as curl"),
    h("div", {}, h("pre", { tabIndex: 0 }, code), copy),
  );
  return Object.assign(details, { refresh });
}
