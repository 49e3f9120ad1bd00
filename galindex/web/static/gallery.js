import { card, grid } from "./cards.js";
import { downloads, nothingPasses, paged } from "./controls.js";
import { detailsButton } from "./details.js";
import { button, el, galaxies, heading, notice } from "./dom.js";
import { api } from "./server.js";
import { address, go, index, where } from "./state.js";

export async function gallery(parameters, signal) {
  let last = {};
  const content = await paged(grid([]), 60, async (count) => {
    last = await api("galaxies", { count, after: last.end, where: where(), seed: parameters.get("seed") }, { signal });
    return { items: last.galaxies.map((galaxy) => card(galaxy, { actions: detailsButton(galaxy) })), isLast: !last.end };
  });
  if (!last.total) {
    return index.count
      ? nothingPasses()
      : notice("The index is empty", "Add cutouts with galindex ingest, and they will appear here.");
  }
  return [
    heading(
      galaxies(last.total),
      `Choose one to see its look-alikes${index.families.length ? ", or drop in an image of your own" : ""}.`,
      parameters.has("seed") && el("a.button", { href: address({ seed: null }) }, "Newest first"),
      button("Shuffle", () => go(address({ seed: Math.floor(Math.random() * 1e6) }))),
      downloads("Download catalogue", "galaxies/download", { where: where() }, "catalogue", { pictured: false }),
    ),
    ...content,
  ];
}
