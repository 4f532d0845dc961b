// An input for a host's name. It suggests a few matches, since there may be thousands.

import { get, latest } from "./api.js";
import { h, keyedList, newId, onTyped } from "./dom.js";
import { labelled, verbatim } from "./widgets.js";

/** @param {string} placeholder */
export function hostPicker(placeholder) {
  const options = h("datalist", { id: newId() });
  const input = h("input", { name: "host", list: options.id, placeholder, ...verbatim });
  const showNames = keyedList(options, (/** @type {string} */ name) => name, (value) => h("option", { value }));
  const suggest = latest(
    () => get("hosts", { search: input.value }),
    (page) => showNames(page.hosts.map((host) => host.name)),
    () => showNames([]),
  );
  onTyped(input, suggest);
  return {
    input,
    element: labelled("Host", input, options),
    suggest,
    firstSuggestion: () => options.options[0]?.value ?? "",
  };
}
