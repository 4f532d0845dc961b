// Browsing this machine's folders for an identity file.

import { get, latest } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, fill, h } from "./dom.js";
import { failureSlot, labelled, verbatim } from "./widgets.js";

/** @import {Folder} from "./types.js" */

/** @returns {Promise<string | undefined>} */
export function pickFile() {
  const path = h("input", { name: "folder", ...verbatim });
  const list = h("ul", { class: "choices files" });
  const failure = failureSlot();
  const load = latest(() => get("files", { folder: path.value.trim() }), show, failure.show);

  /** @param {string} folder */
  async function enter(folder) {
    path.value = folder;
    await load();
    list.querySelector("button")?.focus();
  }

  /** @param {Folder} folder */
  function show({ path: current, parent, entries = [], omitted }) {
    failure.show(undefined);
    path.value = current;
    fill(list,
      parent && h("li", {}, button("../", () => enter(parent), { class: "folder", "aria-label": "Parent folder" })),
      ...entries.map((entry) => h("li", {}, entry.isFolder
        ? button(`${entry.name}/`, () => enter(entry.path), { class: "folder" })
        : button(entry.name, () => dialog.close(entry.path), { class: entry.name.endsWith(".pub") && "muted" }))),
      entries.length === 0 && h("li", { class: "remark" }, "This folder is empty."),
      omitted > 0 && h("li", { class: "remark" }, `${omitted.toLocaleString()} more are not shown. Type the file's path in the form.`));
  }

  const address = h("form", {}, labelled("Folder", path, h("p", { class: "help" }, "Choose the private key, not its .pub file. Only names are read.")));
  address.addEventListener("submit", (event) => {
    event.preventDefault();
    load();
  });
  const dialog = openDialog("Choose an identity file", address, failure.element, list,
    h("div", { class: "actions footer" }, button("Cancel", () => dialog.close())));
  dialog.classList.add("narrow");
  load();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue || undefined)));
}
