// Verdicts and labels wait in the browser's storage until the server has saved them, in order.

import { byId, sentence } from "./dom.js";
import { api, complain } from "./server.js";
import { index } from "./state.js";

const RETRY_MS = 2000;
const REFUSED = [400, 404, 422]; // no retry would help
let sending = null;

const key = () => `outbox ${index.key}`;
export const waiting = () => JSON.parse(localStorage.getItem(key()) ?? "[]");
const keep = (letters) => localStorage.setItem(key(), JSON.stringify(letters));

export function send(route, values, json) {
  keep([...waiting(), { route, values, json, stamp: Math.random() }]);
  return flush();
}

// It resolves to whether every verdict of a hunt has been saved. The lock keeps two tabs from sending at once.
export function flush() {
  sending ??= (navigator.locks ? navigator.locks.request(key(), deliver) : deliver()).finally(() => (sending = null));
  return sending;
}

async function deliver() {
  const blocked = new Map(); // a label that waits for an ingest holds up no verdict
  for (let letter; (letter = waiting().find(({ route }) => !blocked.has(route))); ) {
    try {
      const { revisions: [before, after] = [], gone } = await api(letter.route, letter.values, { json: letter.json, key: index.key });
      if (gone?.length) complain("Some verdicts were left out", new Error(`No longer in the index: ${gone.join(", ")}.`));
      if (before === index.shownRevision) index.shownRevision = after; // the page's own labels are no news
    } catch (error) {
      if (!REFUSED.includes(error.status)) {
        blocked.set(letter.route, error);
        continue;
      }
      complain("That could not be saved", error);
    }
    keep(waiting().filter(({ stamp }) => stamp !== letter.stamp));
  }
  const [error] = blocked.values();
  byId("unsaved").hidden = !error;
  if (error) byId("unsaved").textContent = `Not saved yet (${waiting().length}), but kept in this browser until they can be. ${sentence(error.message)}`;
  if (blocked.size < 2 && (!error || error.status)) dispatchEvent(new Event("saved"));
  return !blocked.has("hunt/marks");
}

setInterval(() => (waiting().length || !byId("unsaved").hidden) && flush(), RETRY_MS);
