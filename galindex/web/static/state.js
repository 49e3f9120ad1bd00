// The address holds the whole state of a view, so that Back and bookmarks work.

import { query } from "./server.js";

const PALETTE = ["#f2a65a", "#62b6f7", "#e77fb3", "#6fd6a8", "#b79cff", "#e9dc6b", "#f4776e", "#66d9e3", "#b5d67a", "#d9b8a0"];
const UNLABELLED = "#667085";
export const FILTERS = ["where", "label", "unlabelled", "has"];

export const index = { classes: {}, order: [] };

export const current = () => new URLSearchParams(location.search);

// An address made of `base` with some keys changed.
export const address = (changes, base = current()) => query(changes, base);

export const only = (...keys) => new URLSearchParams([...current()].filter(([key]) => keys.includes(key)));

export const searchFor = (asked) => address(asked, only(...FILTERS, "k"));

export const unfiltered = () => address(Object.fromEntries(FILTERS.map((key) => [key, null])));

// The typed condition, the label and the traits, as one.
export function where() {
  const parameters = current();
  const parts = [
    parameters.get("where"),
    parameters.has("label") && `label == ${JSON.stringify(parameters.get("label"))}`,
    parameters.has("unlabelled") && "label is None",
    ...parameters.getAll("has").map((trait) => `trait_${trait} > 0.5`),
  ].filter(Boolean);
  return parts.length > 1 ? parts.map((part) => `(${part})`).join(" and ") : (parts[0] ?? null);
}

// What Back and a reload restore, beside the address.
export const remember = (values, target) => history.replaceState({ ...history.state, ...values }, "", target);

export function go(target, state = null) {
  remember({ scroll: scrollY });
  if (target !== (location.search || "?")) history.pushState(state, "", target);
  else history.replaceState(state, "");
  dispatchEvent(new PopStateEvent("popstate"));
}

// Classes keep the place in which this browser first met them, and with it their colour.
export function meet(classes) {
  const known = JSON.parse(localStorage.getItem(`classes ${index.key}`) ?? "[]");
  index.order = [...new Set([...known, ...classes])];
  localStorage.setItem(`classes ${index.key}`, JSON.stringify(index.order));
}

export function colourOf(label, order = index.order) {
  const position = order.indexOf(label);
  if (position < 0) return UNLABELLED;
  return PALETTE[position] ?? `hsl(${(position * 137.5) % 360} 60% 68%)`;
}
