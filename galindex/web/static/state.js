// The address holds the whole state of a view, so that Back and bookmarks work.

const PALETTE = ["#f2a65a", "#62b6f7", "#e77fb3", "#6fd6a8", "#b79cff", "#e9dc6b", "#f4776e", "#66d9e3", "#b5d67a", "#d9b8a0"];
const UNLABELLED = "#667085";

export const index = { classes: {} };

export const current = () => new URLSearchParams(location.search);

// An address made of `base` with some keys changed. Null removes a key, and an array repeats it.
export function address(changes, base = current()) {
  const parameters = new URLSearchParams(base);
  for (const [key, values] of Object.entries(changes)) {
    parameters.delete(key);
    for (const one of [values].flat()) if (one !== null && one !== "") parameters.append(key, one);
  }
  return `?${parameters}`;
}

export function only(...keys) {
  return new URLSearchParams([...current()].filter(([key]) => keys.includes(key)));
}

export const searchFor = (query) => address(query, only("where", "k"));

export function go(target) {
  history.replaceState({ scroll: scrollY }, "");
  if (target !== (location.search || "?")) history.pushState(null, "", target);
  else history.replaceState(null, "");
  dispatchEvent(new PopStateEvent("popstate"));
}

export async function api(route, query = "", options = {}) {
  let response;
  try {
    response = await fetch(`api/${route}${query}`, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Check that galindex serve is still running.");
  }
  if (response.ok) return response.json();
  const reply = await response.json().catch(() => ({}));
  throw new Error(reply.error ?? `The server failed (${response.status}). Its terminal may say why.`);
}

export function colourOf(label) {
  const position = label === null ? -1 : Object.keys(index.classes).indexOf(label);
  if (position < 0) return UNLABELLED;
  return PALETTE[position] ?? `hsl(${(position * 137.5) % 360} 60% 68%)`;
}
