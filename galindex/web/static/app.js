// The frame around the views: it turns the address into a view, and the header's controls into addresses.

import { button, byId, el, notice, pressShortcut, sentence } from "./dom.js";
import { showFilter } from "./filter.js";
import { gallery } from "./gallery.js";
import { hunt } from "./hunt.js";
import { hunts } from "./hunts.js";
import { label } from "./label.js";
import { map } from "./map.js";
import { flush, waiting } from "./outbox.js";
import { outliers } from "./outliers.js";
import { forgetPictures } from "./pictures.js";
import { predict } from "./predict.js";
import { results } from "./results.js";
import { api } from "./server.js";
import { FILTERS, address, current, go, index, meet, only, remember, searchFor, unfiltered, where } from "./state.js";

const VIEWS = { gallery, hunt, hunts, label, map, outliers, predict, results };
const WAITING = { map: "Laying out the map", outliers: "Comparing the galaxies", predict: "Learning the column", results: "Searching" };
const POLL_MS = 5000;
const view = byId("view");
let showing = new AbortController();
let resting;

function viewName(parameters) {
  if (parameters.has("hunt")) return "hunt";
  if (["hunts", "label", "map", "outliers", "predict"].includes(parameters.get("view"))) return parameters.get("view");
  return ["id", "upload", "ra", "dec", "like"].some((key) => parameters.has(key)) ? "results" : "gallery";
}

// Show what `work` returns, or its error. Newer work cancels older.
async function present(doing, work) {
  showing.abort();
  const { signal } = (showing = new AbortController());
  byId("details").close();
  view.setAttribute("aria-busy", "true");
  const slow = setTimeout(() => signal.aborted || view.replaceChildren(el("p.loading", {}, `${doing}…`)), 300);
  const content = await work(signal).catch(failure);
  clearTimeout(slow);
  if (signal.aborted) return;
  view.replaceChildren(...[content].flat());
  view.setAttribute("aria-busy", "false");
  const title = view.querySelector("h1, h2").textContent;
  document.title = `${title} · ${index.name ?? "galindex"}`;
  byId("announcer").textContent = title;
  const first = view.querySelector("[autofocus]") ?? (history.state?.inGrid && view.querySelector(".card a"));
  if ([document.body, view].includes(document.activeElement)) (first || view).focus({ preventScroll: true });
  scrollTo(0, history.state?.scroll ?? 0);
}

function failure(error) {
  const { nearest, message } = error;
  const shown = notice(
    nearest ? "No galaxy is at that position" : "That did not work",
    sentence(nearest ? `${message.slice(0, message.lastIndexOf(": use"))}.` : message),
    nearest && el("a.button", { href: searchFor({ id: nearest }) }, `Search with ${nearest}`),
    where() && el("a.button", { href: unfiltered() }, "Clear the filter"),
    button("Reload", render),
    el("a.button", { href: "?" }, "Go to the gallery"),
  );
  shown.setAttribute("role", "alert");
  return shown;
}

function learnIndex(facts) {
  Object.assign(index, facts);
  meet(Object.keys(index.classes));
  showFilter();
}

function render() {
  const parameters = current();
  const name = viewName(parameters);
  byId("where").value = parameters.get("where") ?? "";
  byId("query").value = parameters.get("id") ?? [...only("ra", "dec").values()].join(", ");
  for (const link of document.querySelectorAll("[data-view]")) {
    link.href = address({ view: link.dataset.view === "gallery" ? null : link.dataset.view }, only(...FILTERS));
    link.ariaCurrent = link.dataset.view === (name === "hunt" ? "hunts" : name) ? "page" : null;
  }
  return present(WAITING[name] ?? "Loading", async (signal) => {
    learnIndex(await api("info", {}, { signal }));
    if (index.shownRevision !== index.revision) forgetPictures();
    index.shownRevision = index.revision;
    byId("choose").hidden = !index.families.length;
    byId("changed").hidden = true;
    await flush();
    return VIEWS[name](parameters, signal);
  });
}

function upload(chosen) {
  const files = [...chosen];
  if (!files.length) return;
  present(`Reading ${files[0].name}`, async (signal) => {
    const parts = { name: files.map((file) => file.name), size: files.map((file) => file.size) };
    go(searchFor(await api("uploads", parts, { method: "POST", body: new Blob(files), signal })));
  });
}

async function noticeChanges() {
  const { shownRevision, revision } = index;
  const newest = await api("info");
  if (waiting().length || shownRevision !== index.shownRevision) return;
  byId("changed").hidden = newest.revision === shownRevision;
  if (newest.key === index.key && newest.revision === shownRevision && revision !== shownRevision) learnIndex(newest);
}

byId("find").addEventListener("submit", (event) => {
  event.preventDefault();
  present("Searching", async (signal) => {
    const { id } = await api("find", { text: byId("query").value }, { signal });
    go(searchFor({ id }));
  });
});
byId("choose").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", ({ target }) => {
  upload(target.files);
  target.value = "";
});
byId("changed").addEventListener("click", render);
byId("details").addEventListener("click", ({ target, currentTarget, detail }) => target === currentTarget && detail < 2 && target.close());

addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!event.target.closest("summary, form.naming") || !menu.contains(event.target)) menu.open = false;
  }
  const link = event.target.closest("a[href^='?']");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // The second half of a double click lands on whatever has taken the first one's place.
  if (event.detail < 2) go(link.getAttribute("href"));
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return pressShortcut(event);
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
  upload(event.dataTransfer.files);
});
addEventListener("paste", (event) => upload(event.clipboardData.files));
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(() => view.getAttribute("aria-busy") === "false" && remember({ scroll: scrollY }), 150);
});
addEventListener("popstate", render);
addEventListener("saved", () => index.revision !== index.shownRevision && noticeChanges().catch(() => {}));

setInterval(() => document.hidden || noticeChanges().catch(() => {}), POLL_MS);
history.scrollRestoration = "manual";
render();
