// The keys on this machine, and making a new one.

import { get, latest, post } from "./api.js";
import { button, h, keyedList } from "./dom.js";
import { Form } from "./form.js";
import { plural } from "./format.js";
import { badge, emptyState, failureNotice, failureSlot, heading, toast } from "./widgets.js";

/** @import {Group} from "./form.js" */
/** @import {Key, View} from "./types.js" */

/** @type {Group[]} */
const groups = [{
  fields: [
    { name: "name", label: "File name", required: true, wide: true, help: "The pair goes in `~/.ssh`, with no passphrase. No file is ever replaced." },
    { name: "type", label: "Type", wide: true, kind: [["ed25519", "Ed25519 (recommended)"], ["rsa", "RSA, 4096 bits (for old servers)"]] },
    { name: "comment", label: "Comment", wide: true, placeholder: "hostmux", help: "Tells this key from others in a server's `authorized_keys`." },
  ],
}];

/** @param {(key: Key) => Promise<void>} onMade */
function openGenerator(onMade) {
  const form = new Form(groups, "Generate", async () => {
    const key = await post("keys", Object.fromEntries(form.fields.map((field) => [field.spec.name, field.value])));
    dialog.close();
    toast(`Generated ${key.path}`);
    await onMade(key);
  });
  form.field("name").rebase("id_hostmux");
  const dialog = form.openDialog("Generate a key");
  dialog.classList.add("narrow");
}

/** @param {HTMLElement} element */
async function copy(element) {
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    toast("Copied the public key");
  } catch {
    getSelection()?.selectAllChildren(element);
    toast("The browser would not copy. The key is selected, so copy it yourself.");
  }
}

/** @param {Key} key */
function renderKey({ path, type, fingerprint, publicKey, hosts, error }) {
  const text = h("pre", { class: "public-key" }, publicKey);
  return h("li", { class: "card padded", "data-key": path },
    h("div", { class: "heading" },
      h("div", {},
        h("h2", {}, path, " ", type && badge(type)),
        h("p", { class: "muted" }, [fingerprint, hosts > 0 && `named by ${plural(hosts, "host")}`].filter(Boolean).join(" · "))),
      publicKey && button("Copy public key", () => copy(text), { "aria-label": `Copy public key of ${path}` })),
    error ? failureNotice(error) : text);
}

/** @returns {View} */
export function keysView() {
  const list = h("ul", { class: "keys", "aria-label": "Keys" });
  const showKeys = keyedList(list, (/** @type {Key} */ key) => key.path, renderKey);
  const empty = emptyState("No keys yet", "Generate one, add its public key to `~/.ssh/authorized_keys` on a server, and choose it as that host's identity file.");
  empty.hidden = true;
  const failure = failureSlot();
  const load = latest(() => get("keys"), (keys) => {
    failure.show(undefined);
    showKeys(keys);
    empty.hidden = keys.length > 0;
  }, failure.show);

  /** @param {Key} key */
  async function reveal(key) {
    await load();
    list.querySelector(`[data-key="${CSS.escape(key.path)}"]`)?.querySelector("button")?.focus();
  }

  return {
    element: h("section", {},
      heading("Keys", "Those in ~/.ssh, and those that hosts name. Private keys never reach this page.",
        button("Generate key", () => openGenerator(reveal), { class: "primary" })),
      failure.element, list, empty),
    enter: load,
  };
}
