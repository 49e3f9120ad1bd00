// Talking to the server. The token is kept by origin, since a cookie would also go to others' ports.

import { byId, el, sentence } from "./dom.js";

const given = new URLSearchParams(location.search);
if (given.has("token")) {
  localStorage.setItem("token", given.get("token"));
  given.delete("token");
  history.replaceState(null, "", `?${given}`);
}

// Null leaves a key out, and an array repeats it.
export function query(values, base = "") {
  const parameters = new URLSearchParams(base);
  for (const [key, listed] of Object.entries(values)) {
    parameters.delete(key);
    for (const one of [listed].flat()) if ((one ?? "") !== "") parameters.append(key, one);
  }
  return `?${parameters}`;
}

// An error has the reply's `status`, unless the server did not answer.
export async function request(route, values = {}, { json, key, ...options } = {}) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}`, ...(key && { "Galindex-Key": key }) };
  if (json) Object.assign(options, { method: "POST", body: JSON.stringify(json) });
  if (json) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(`api/${route}${query(values)}`, { headers, ...options });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Check that galindex serve is still running.");
  }
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  const message = reply.error ?? `The server failed (${response.status}). Its terminal may say why.`;
  throw Object.assign(new Error(message), { status: response.status, nearest: reply.nearest });
}

export const api = async (...asked) => (await request(...asked)).json();

export function complain(what, error) {
  if (error.name === "AbortError") return;
  const close = el("button", { type: "button", onclick: () => (byId("failed").hidden = true) }, "Dismiss");
  byId("failed").replaceChildren(`${what}. ${sentence(error.message)}`, close);
  byId("failed").hidden = false;
}

export async function download(route, values, name) {
  document.body.classList.add("waiting");
  try {
    const href = URL.createObjectURL(await (await request(route, values)).blob());
    el("a", { href, download: `${name}.${values.format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    complain("The download failed", error);
  }
  document.body.classList.remove("waiting");
}
