// Controls that several views share.

import { button, described, el, notice } from "./dom.js";
import { complain, download } from "./server.js";
import { address, index, remember, unfiltered } from "./state.js";

const TABLES = { csv: "CSV", vot: "VOTable", fits: "FITS", ecsv: "ECSV", parquet: "Parquet" };
const MARKS = { like: ["+", "+", "More like"], unlike: ["−", "-", "Less like"] };
const LARGEST_PAGE = 500;

export function menu(title, ...content) {
  // The click opens it, not the browser, whose toggle event would come after the first typed letters.
  function onclick(event) {
    event.preventDefault();
    made.open = !made.open;
    made.querySelector("input")?.focus();
  }
  const made = el("details.menu", {}, el("summary.button", { onclick }, title), el("div", {}, content));
  return made;
}

export const downloads = (title, route, values, name, { pictured = true } = {}) =>
  menu(title, Object.entries({ ...TABLES, ...(pictured && { png: "Pictures (PNG)" }) }).map(([format, text]) =>
    button(text, () => download(route, { ...values, format }, name)),
  ));

export const tabs = (title, key, choices, chosen) =>
  el("nav.tabs", { "aria-label": title }, Object.entries(choices).map(([value, text]) =>
    el("a", { href: address({ [key]: value }), "aria-current": value === chosen ? "page" : null }, text),
  ));

export const nothingPasses = () =>
  notice("No galaxy passes the filter", "Loosen it, or clear it to see everything.", el("a.button", { href: unfiltered() }, "Clear the filter"));

// A notice, if this page cannot write to the index.
export function barred() {
  if (!index.writable) return notice("The index is read-only", "Nothing can be saved in it. Copy it to a local disk where you can write, and serve the copy.");
  if (!index.has_token) return notice("Saving needs the token", "Open the address that galindex serve printed, with its ?token=.");
}

// A pair of buttons for a card. Pressing the one that is on turns it off.
export const markButtons = (id, onchange) =>
  Object.entries(MARKS).map(([mark, [sign, key, action]]) =>
    button(sign, ({ target }) => onchange(target.getAttribute("aria-pressed") === "true" ? null : mark), {
      ...described(`${action} ${id}`, key),
      value: mark,
      "aria-pressed": "false",
    }),
  );

export function showMark(card, mark) {
  card.dataset.mark = mark ?? "";
  for (const one of card.querySelectorAll("[aria-pressed]")) one.setAttribute("aria-pressed", one.value === mark);
}

// Fill `list` by pages, as far as it had been filled before Back. `page(count)` gives `items` and `isLast`.
export async function paged(list, size, page) {
  const more = button("Show more", async () => {
    more.disabled = true;
    const added = await extend(size).catch((error) => complain("No more could be shown", error));
    added?.querySelector("a").focus({ preventScroll: true });
    remember({ shown: list.children.length });
    more.disabled = false;
  });
  async function extend(count) {
    const { items, isLast } = await page(Math.min(count, LARGEST_PAGE));
    list.append(...items);
    more.hidden = isLast;
    return items[0];
  }
  const wanted = history.state?.shown ?? size;
  while (!more.hidden && list.children.length < wanted) await extend(wanted - list.children.length);
  return [list, el("div.more", {}, more)];
}
