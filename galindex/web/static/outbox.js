// Verdicts and labels wait in the browser's storage until the server has saved them, in order.

import { byId, sentence } from "./dom.js";
import { api, complain } from "./server.js";
import { index } from "./state.js";

const RETRY_MS = 2000;
const REFUSED = [400, 404, 422]; // no retry would help
let sending = null;

const key = () => `outbox ${index.name}`;
export const waiting = () => JSON.parse(localStorage.getItem(key()) ?? "[]");
const keep = (letters) => localStorage.setItem(key(), JSON.stringify(letters));

export function send(route, values, json) {
  keep([...waiting(), { route, values, json, stamp: Math.random() }]);
  return flush();
}

// It resolves to whether nothing is left waiting. The lock keeps two tabs from sending at once.
export function flush() {
  sending ??= (navigator.locks ? navigator.locks.request(key(), deliver) : deliver()).finally(() => (sending = null));
  return sending;
}

async function deliver() {
  for (let letter; (letter = waiting()[0]); ) {
    try {
      const { revisions: [before, after] = [] } = await api(letter.route, letter.values, { json: letter.json });
      if (before === index.shownRevision) index.shownRevision = after; // the page's own labels are no news
    } catch (error) {
      if (!REFUSED.includes(error.status)) return showWaiting(error);
      complain("That could not be saved", error);
    }
    keep(waiting().filter(({ stamp }) => stamp !== letter.stamp));
  }
  byId("unsaved").hidden = true;
  dispatchEvent(new Event("saved"));
  return true;
}

function showWaiting(error) {
  byId("unsaved").textContent = `Not saved yet (${waiting().length}), but kept in this browser until they can be. ${sentence(error.message)}`;
  byId("unsaved").hidden = false;
  return false;
}

setInterval(() => (waiting().length || !byId("unsaved").hidden) && flush(), RETRY_MS);
