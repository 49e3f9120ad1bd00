// The dialog that shows one galaxy closely, alone or beside the one that it was compared with.

import { facts, labelled } from "./cards.js";
import { button, byId, described, el } from "./dom.js";
import { viewer } from "./pictures.js";
import { searchFor } from "./state.js";

export const detailsButton = (galaxy, options) =>
  button("i", () => showDetails(galaxy, options), described(`Details of ${galaxy.id}`, "i"));

// `beside` is a galaxy with a `caption`.
export function showDetails(galaxy, { beside, distance, actions } = {}) {
  const dialog = byId("details");
  const caption = [labelled(galaxy.label, galaxy.trait_class), beside && ` at distance ${distance.toFixed(3)}`];
  dialog.classList.toggle("wide", Boolean(beside));
  dialog.replaceChildren(
    el(
      "div",
      {},
      el("div.heading", {}, el("h2", {}, galaxy.id), el("div.tools", {},
        actions,
        el("a.button", { href: searchFor({ id: galaxy.id }) }, "Look-alikes"),
        button("Close", () => dialog.close(), { autofocus: "" }),
      )),
      el("div", {},
        beside ? viewer([beside, galaxy], [beside.caption, caption]) : viewer([galaxy], [caption]),
        galaxy.alike && [
          el("table", {}, quantities("Alike in", galaxy.alike), quantities("Unlike in", galaxy.unlike)),
          el("p.hint", {}, "In spreads from the collection's mean."),
        ],
      ),
      el("div", {}, facts(galaxy)),
    ),
  );
  dialog.showModal();
}

function quantities(title, listed) {
  const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
  return listed.length > 0 && [
    el("tr", {}, el("th", {}, title), el("th", {}, "left"), el("th", {}, "right")),
    listed.map((one) =>
      el("tr", {}, el("td", {}, one.words || one.name), el("td", {}, signed(one.query)), el("td", {}, signed(one.neighbour))),
    ),
  ];
}
