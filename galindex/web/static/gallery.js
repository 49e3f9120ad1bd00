import { card, grid } from "./cards.js";
import { button, el, galaxies, heading, notice } from "./dom.js";
import { address, api, go, index, only } from "./state.js";

export async function gallery(parameters, signal) {
  const page = (start) => api("galaxies", address({ start }, only("where", "seed")), { signal });
  const first = await page(0);
  if (!first.total) {
    return index.count
      ? nothingPasses()
      : notice("The index is empty", "Add cutouts with galindex ingest, and they will appear here.");
  }
  const list = grid(first.galaxies.map((galaxy) => card(galaxy)));
  const more = button("Show more", async () => {
    more.disabled = true;
    try {
      const next = await page(list.children.length);
      const cards = next.galaxies.map((galaxy) => card(galaxy));
      list.append(...cards);
      cards[0]?.querySelector("a").focus({ preventScroll: true });
      more.hidden = list.children.length >= next.total;
      more.textContent = "Show more";
    } catch (error) {
      more.textContent = `${error.message} Try again`;
    }
    more.disabled = false;
  });
  more.hidden = first.galaxies.length >= first.total;
  return [
    heading(
      galaxies(first.total),
      `Choose one to see its look-alikes${index.families.length ? ", or drop in an image of your own" : ""}.`,
      parameters.has("seed") && el("a.button", { href: address({ seed: null }) }, "Newest first"),
      button("Shuffle", () => go(address({ seed: Math.floor(Math.random() * 1e6) }))),
    ),
    list,
    el("div.more", {}, more),
  ];
}

export const nothingPasses = () =>
  notice(
    "No galaxy passes the filter",
    "Loosen it, or clear it to see everything.",
    el("a.button", { href: address({ where: null }) }, "Clear the filter"),
  );
