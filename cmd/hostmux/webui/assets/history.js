// What agents and people have done, as it happens.

import { get, latest } from "./api.js";
import { outcomes, renderChart } from "./chart.js";
import { button, h, keyedList, onTyped, slot } from "./dom.js";
import { renderEntry } from "./entry.js";
import { hostPicker } from "./host-picker.js";
import { emptyState, failureSlot, heading, labelled, select, verbatim } from "./widgets.js";

/** @import {Entry, Queries, View} from "./types.js" */

/** @type {[string, string][]} */
const periods = [["hour", "Last hour"], ["day", "Last 24 hours"], ["week", "Last 7 days"], ["month", "Last 30 days"]];

/** @returns {View} */
export function historyView() {
  /** @type {Set<number>} */
  const opened = new Set();
  /** @type {number[]} The last entry of each newer page. */
  let cursors = [];
  let lastId = 0;

  const search = h("input", { type: "search", name: "search", placeholder: "Command or output", ...verbatim });
  const host = hostPicker("All hosts");
  const status = select("status", [["", "Any"], ...outcomes.map((outcome) => /** @type {[string, string]} */ ([outcome, outcome]))]);
  const period = select("period", [["", "Any time"], ...periods]);
  const filters = h("div", { class: "filters", role: "search" },
    labelled("Search", search), host.element, labelled("Status", status), labelled("When", period));
  const chart = slot(renderChart);
  const list = h("ol", { class: "card entries", "aria-label": "Operations, newest first" });
  const showEntries = keyedList(list, (/** @type {Entry} */ entry) => entry.id, (entry) => renderEntry(entry, opened));
  const empty = slot((/** @type {boolean} */ filtered) => (filtered
    ? emptyState("Nothing matches", "No operation fits these filters.", button("Clear filters", clearFilters))
    : emptyState("Nothing has run yet", "Every command and file operation shows here as it happens, from agents and from `hostmux run`.")));
  const failure = failureSlot();
  const newer = button("Newer", () => turnTo(cursors.slice(0, -1)));
  const older = button("Older", () => turnTo([...new Set([...cursors, lastId])]));
  const pager = h("div", { class: "pager", hidden: true }, newer, older);

  const filter = () => ({ search: search.value.trim(), host: host.input.value.trim(), status: status.value, period: period.value });
  const load = latest(() => get("history", { ...filter(), before: String(cursors.at(-1) ?? "") }), show, failure.show);
  onTyped(filters, () => turnTo([]));

  /** @param {number[]} position */
  function turnTo(position) {
    cursors = position;
    load();
  }

  function clearFilters() {
    for (const control of [search, host.input, status, period]) control.value = "";
    search.focus();
    turnTo([]);
  }

  /** @param {Queries["history"]} page */
  function show({ entries, hasOlder, activity }) {
    const charted = periods.find(([name]) => name === (period.value || "day"))?.[1].toLowerCase() ?? "";
    failure.show(undefined);
    chart.show(entries.length > 0 ? { buckets: activity, period: charted } : undefined);
    showEntries(entries);
    empty.show(entries.length > 0 ? undefined : Object.values(filter()).some(Boolean));
    lastId = entries.at(-1)?.id ?? 0;
    newer.disabled = cursors.length === 0;
    older.disabled = !hasOlder;
    pager.hidden = newer.disabled && older.disabled;
  }

  return {
    element: h("section", {},
      heading("History", "Every operation, from every hostmux of this account. It updates by itself."),
      filters, failure.element, chart.element, list, empty.element, pager),
    enter: host.suggest,
    refresh: load,
  };
}
