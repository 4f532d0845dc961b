// The frame of the page: signing in, sections, banners, and keeping them fresh.

import { failureOf, get, signIn } from "./api.js";
import { byId, fill, h, setText, slot } from "./dom.js";
import { plural, sentence } from "./format.js";
import { historyView } from "./history.js";
import { hostsView } from "./hosts.js";
import { keysView } from "./keys.js";
import { rulesView } from "./rules.js";
import { settingsView } from "./settings.js";
import { emptyState, failureSlot, notice } from "./widgets.js";

/** @import {Status, View} from "./types.js" */

const refreshMs = 1000;

/**
 * @param {string} title
 * @param {View} view
 */
function section(title, view) {
  return { title, view, link: h("a", { href: `#${title.toLowerCase()}` }, title) };
}

const home = section("Hosts", hostsView());
const sections = [home, section("Rules", rulesView()), section("History", historyView()), section("Keys", keysView()), section("Settings", settingsView())];
/** @type {View | undefined} */
let current;

/** @param {Status} status */
function renderBanners({ readOnly, problems = [], warnings = [] }) {
  return h("div", { class: "banners" },
    ...problems.map((problem) => notice("bad", "Needs attention", problem)),
    warnings.length > 0 && h("details", { class: "notice warn", open: warnings.length <= 2 },
      h("summary", {}, h("strong", {}, `${plural(warnings.length, "warning")} about the config`)),
      ...warnings.map((warning) => h("p", {}, sentence(warning)))),
    readOnly && notice("info", "Hosts, rules and settings are read-only",
      `${sentence(readOnly)} Change it at its source, or start an editable config with \`hostmux init\`.`));
}

const banners = slot(renderBanners, { role: "status" });
const outage = failureSlot();
fill(byId("banners"), outage.element, banners.element);

/** @param {unknown} error */
function report(error) {
  const failure = failureOf(error);
  if (failure.code !== "UNAUTHORIZED") {
    outage.show(failure);
    return;
  }
  current = undefined;
  outage.show(undefined);
  banners.show(undefined);
  fill(byId("navigation"));
  fill(byId("view"), emptyState("Open the link from hostmux", `${sentence(failure.message)} ${failure.hint ?? ""}`));
}

async function refresh() {
  const status = await get("status");
  outage.show(undefined);
  banners.show(status);
  setText(byId("source"), status.source);
  byId("source").title = `Config in force: ${status.source}`;
  await current?.refresh?.(status);
}

async function navigate() {
  await signIn();
  const { title, view } = sections.find(({ link }) => link.hash === location.hash) ?? home;
  const navigation = byId("navigation");
  if (!navigation.hasChildNodes()) fill(navigation, ...sections.map(({ link }) => link));
  for (const other of sections) other.link.ariaCurrent = other.view === view ? "page" : null;
  document.title = `${title} · hostmux`;
  current = view;
  fill(byId("view"), view.element);
  await Promise.all([view.enter?.(), refresh()]);
}

async function keepFresh() {
  const began = performance.now();
  if (current && !document.hidden) await refresh().catch(report);
  // A large history takes a while to search, and agents need the machine more.
  setTimeout(keepFresh, Math.min(Math.max(refreshMs, 4 * (performance.now() - began)), 10 * refreshMs));
}

addEventListener("hashchange", () => navigate().catch(report));
await navigate().catch(report);
setTimeout(keepFresh, refreshMs);
