// The frame around the views: it turns the address into a view, and the header's controls into addresses.

import { dot } from "./cards.js";
import { button, byId, count, el, notice } from "./dom.js";
import { gallery } from "./gallery.js";
import { map } from "./map.js";
import { outliers } from "./outliers.js";
import { results } from "./results.js";
import { address, api, current, go, index, only, searchFor } from "./state.js";

const VIEWS = { gallery, map, outliers, results };
const WAITING = { gallery: "Loading", map: "Laying out the map", outliers: "Comparing the galaxies", results: "Searching" };
const MAX_CHIPS = 24;
const POLL_MS = 5000;
const view = byId("view");
let showing = new AbortController();

function viewName(parameters) {
  if (["map", "outliers"].includes(parameters.get("view"))) return parameters.get("view");
  return ["id", "upload", "ra", "dec", "like"].some((key) => parameters.has(key)) ? "results" : "gallery";
}

// Show what `work` returns, or its error. Newer work cancels older.
async function present(waiting, work) {
  showing.abort();
  const { signal } = (showing = new AbortController());
  byId("details").close();
  view.setAttribute("aria-busy", "true");
  const slow = setTimeout(() => signal.aborted || view.replaceChildren(el("p.loading", {}, `${waiting}…`)), 300);
  const content = await work(signal).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  view.replaceChildren(...[content].flat());
  view.setAttribute("aria-busy", "false");
  const title = view.querySelector("h1, h2").textContent;
  document.title = `${title} · ${index.name ?? "galindex"}`;
  byId("announcer").textContent = title;
  if (document.activeElement === document.body) view.focus({ preventScroll: true });
  scrollTo(0, history.state?.scroll ?? 0);
}

function failure(error) {
  const shown = notice(
    "That did not work",
    error.message.replace(/^--where/, "The filter").replace(/^(no|the|this|give) /, (word) => word[0].toUpperCase() + word.slice(1)),
    current().has("where") && el("a.button", { href: address({ where: null }) }, "Clear the filter"),
    button("Reload", render),
    el("a.button", { href: "?" }, "Go to the gallery"),
  );
  shown.setAttribute("role", "alert");
  return shown;
}

function render() {
  const parameters = current();
  const name = viewName(parameters);
  byId("where").value = parameters.get("where") ?? "";
  byId("query").value = parameters.get("id") ?? [...only("ra", "dec").values()].join(", ");
  for (const link of document.querySelectorAll("[data-view]")) {
    link.href = address({ view: link.dataset.view === "gallery" ? null : link.dataset.view }, only("where"));
    link.ariaCurrent = link.dataset.view === name ? "page" : null;
  }
  return present(WAITING[name], async (signal) => {
    Object.assign(index, await api("info", "", { signal }));
    showIndex(parameters.get("where"));
    return VIEWS[name](parameters, signal);
  });
}

function showIndex(where) {
  const chip = (filter, ...content) =>
    el("a", { href: address({ where: filter === where ? null : filter }), "aria-current": filter === where ? "true" : null }, content);
  const largest = Object.entries(index.classes).sort((a, b) => b[1] - a[1]).slice(0, MAX_CHIPS);
  const chips = largest.map(([label, size]) =>
    chip(`label == ${JSON.stringify(label)}`, dot(label), label, el("small", {}, count(size))),
  );
  if (chips.length && index.labelled < index.count) {
    chips.push(chip("label is None", dot(null), "no label", el("small", {}, count(index.count - index.labelled))));
  }
  byId("classes").replaceChildren(chip(null, "All", el("small", {}, count(index.count))), ...chips);
  const example = ["redshift", "dec"].find((column) => index.columns.includes(column));
  byId("where").placeholder = `Filter, such as ${example ? `${example} < 0.05` : "ingest_run > 1"}`;
  byId("where").title = `Columns: ${index.columns.join(", ")}`;
  byId("choose").hidden = !index.families.length;
  byId("changed").hidden = true;
}

// Two numbers, or two sexagesimal coordinates, are a position; anything else is an id.
function parsedQuery(text) {
  const parts = text.split(/\s*,\s*|\s+/);
  if (![2, 6].includes(parts.length) || !parts.every((part) => /^[+\-−]?[\d.][\d.:hdms°'"′″]*$/.test(part))) return { id: text };
  return { ra: parts.slice(0, parts.length / 2).join(" "), dec: parts.slice(parts.length / 2).join(" ") };
}

function upload(file) {
  if (!file) return;
  present(`Reading ${file.name}`, async (signal) => {
    const query = `?${new URLSearchParams({ name: file.name })}`;
    go(searchFor(await api("uploads", query, { method: "POST", body: file, signal })));
  });
}

function onSubmit(id, target) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    go(target());
  });
}

onSubmit("find", () => searchFor(parsedQuery(byId("query").value.trim())));
onSubmit("filter", () => address({ where: byId("where").value.trim() }));
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  upload(target.files[0]);
  target.value = "";
});
byId("changed").addEventListener("click", render);
byId("details").addEventListener("click", ({ target, currentTarget }) => target === currentTarget && target.close());

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.firstChild.contains(event.target)) menu.open = false;
  }
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  byId("query").select();
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  byId("drop").hidden = false;
});
byId("drop").addEventListener("dragleave", () => (byId("drop").hidden = true));
addEventListener("drop", (event) => {
  byId("drop").hidden = true;
  if (event.dataTransfer.files.length) event.preventDefault();
  upload(event.dataTransfer.files[0]);
});
addEventListener("paste", (event) => upload(event.clipboardData.files[0]));
addEventListener("popstate", render);

setInterval(async () => {
  const newest = document.hidden ? null : await api("info").catch(() => null);
  if (newest) byId("changed").hidden = newest.revision === index.revision;
}, POLL_MS);
history.scrollRestoration = "manual";
render();
