// One operation of history, which opens to show its output.

import { failureOf, get } from "./api.js";
import { fill, h } from "./dom.js";
import { duration, moment } from "./format.js";
import { badge, failureNotice } from "./widgets.js";

/** @import {Entry} from "./types.js" */

/**
 * Spells out control and direction characters, with which a command could pass for another.
 * @param {string} text
 */
function visible(text) {
  return text.replace(/\r\n/g, "\n").replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);
}

/**
 * @param {string} title
 * @param {string | undefined} text
 */
function block(title, text) {
  return text && h("div", {}, h("h3", {}, title), h("pre", { tabindex: "0" }, visible(text)));
}

/** @param {Entry} entry */
function details(entry) {
  const facts = [
    new Date(entry.time).toLocaleString(),
    entry.tool ? `${entry.operation} through ${entry.tool}` : entry.operation,
    entry.sudo && "with sudo",
    entry.exit_code !== undefined && `exit code ${entry.exit_code}`,
  ];
  return [
    h("p", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    block("Command", entry.command),
    block("Path", entry.path),
    block("Output", entry.stdout),
    block("Standard error", entry.stderr),
    block("Error", entry.error),
    !entry.stdout && !entry.stderr && !entry.error && h("p", { class: "muted" }, entry.status === "running" ? "Output shows when it ends." : "No output was stored."),
  ];
}

/**
 * @param {Entry} entry
 * @param {Set<number>} opened The entries that stay open when their row is built again.
 */
export function renderEntry(entry, opened) {
  const body = h("div", { class: "details" });
  const row = h("details", { open: opened.has(entry.id) },
    h("summary", {},
      h("time", { datetime: entry.time, class: "muted" }, moment(entry.time)),
      h("strong", {}, entry.host || "all hosts"),
      h("span", { class: "what" },
        entry.operation !== "exec" && h("span", { class: "muted" }, `${entry.operation} `),
        entry.sudo && h("span", { class: "muted" }, "sudo "),
        visible(entry.command || entry.path || "")),
      h("span", { class: "took muted" }, entry.status === "running" ? "" : duration(entry.duration_ms)),
      badge(entry.status)),
    body);
  row.addEventListener("toggle", async () => {
    if (!row.open) {
      opened.delete(entry.id);
      return;
    }
    opened.add(entry.id);
    try {
      fill(body, ...details(await get(`history/${entry.id}`)));
    } catch (error) {
      fill(body, failureNotice(failureOf(error)));
    }
  });
  return h("li", {}, row);
}
