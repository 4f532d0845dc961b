// Modal dialogs. The browser's own element traps focus and gives it back.

import { button, h, newId } from "./dom.js";

/** @import {Child} from "./dom.js" */

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id }, h("h2", { id }, title), ...content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be undone. Focus starts on the safe answer.
 * @param {{title: string, text: string, yes: string, no?: string}} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, text, yes, no = "Cancel" }) {
  const dialog = openDialog(title, h("p", {}, text), h("div", { class: "actions footer" },
    button(no, () => dialog.close(), { autofocus: true }),
    button(yes, () => dialog.close("yes"), { class: "primary danger" })));
  dialog.classList.add("narrow");
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
