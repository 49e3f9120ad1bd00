// The pieces that show one galaxy.

import { button, byId, el, value } from "./dom.js";
import { colourOf, searchFor } from "./state.js";

export const dot = (label) => el("i.dot", { style: { background: colourOf(label) } });

export const labelled = (label, traitClass) =>
  el("span.label", {}, dot(label), label ?? (traitClass ? `model: ${traitClass}` : "no label"));

export const picture = (preview) =>
  preview ? el("img.picture", { src: preview, alt: "", draggable: "false" }) : el("span.picture.absent", {}, "no picture");

export function card(galaxy, { figure, remark, actions } = {}) {
  return el(
    "li.card",
    { "data-id": galaxy.id },
    el(
      "a",
      { href: searchFor({ id: galaxy.id }), title: `Find galaxies like ${galaxy.id}` },
      el("span.frame", {}, picture(galaxy.preview), figure && el("span.figure", {}, figure)),
      el("span.line", {}, el("b", {}, galaxy.id)),
      el("span.line", {}, labelled(galaxy.label, galaxy.trait_class)),
      remark && el("span.line", {}, el("span", {}, remark)),
    ),
    actions && el("div.actions", {}, actions),
  );
}

export const grid = (cards) => el("ul.grid", { onkeydown: moveFocus }, cards);

export function facts({ ra, dec, quality, columns, ...rest }) {
  const rows = [
    ["RA", ra?.toFixed(5)],
    ["Dec", dec?.toFixed(5)],
    ...Object.entries(columns ?? {}),
    ...Object.entries(rest)
      .filter(([name]) => name.startsWith("trait_"))
      .map(([name, cell]) => [name, typeof cell === "number" ? cell.toFixed(name === "trait_t_type" ? 1 : 2) : cell]),
    ["No traits", rest.trait_class === null ? rest.withheld : null],
    [quality.proxy ? "Radius (px, a proxy)" : "Radius (px)", quality.radius?.toFixed(1)],
    ["Radius (arcsec)", quality.radius_arcsec?.toFixed(2)],
    ["Axis ratio", quality.axis_ratio?.toFixed(2)],
    ["Position angle", quality.position_angle?.toFixed(0)],
    ["Sérsic index", quality.proxy ? null : quality.sersic_index?.toFixed(1)],
    ...Object.keys(quality)
      .filter((name) => name.startsWith("mag"))
      .map((name) => [`Magnitude ${name.slice(4)}`, quality[name].toFixed(2)]),
    ["Signal-to-noise", quality.snr?.toFixed(0)],
    ["Flags", quality.flags.join(", ") || null],
  ].filter(([, cell]) => cell !== null && cell !== undefined);
  return el("dl.facts", {}, rows.map(([name, cell]) => [el("dt", {}, name), el("dd", {}, value(cell))]));
}

export function showComparison(result, neighbour) {
  const dialog = byId("details");
  const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(1)}`;
  const quantities = (title, listed) =>
    listed.length > 0 && [
      el("tr", {}, el("th", {}, title), el("th", {}, "query"), el("th", {}, "this")),
      listed.map((one) =>
        el("tr", {}, el("td", {}, one.words || one.name), el("td", {}, signed(one.query)), el("td", {}, signed(one.neighbour))),
      ),
    ];
  const figure = (preview, caption) => el("figure", {}, picture(preview), el("figcaption", {}, caption));
  dialog.replaceChildren(
    el(
      "div",
      {},
      el("div.heading", {}, el("h2", {}, neighbour.id), button("Close", () => dialog.close())),
      el(
        "div.pair",
        {},
        figure(result.preview, `The query, ${result.query}`),
        figure(neighbour.preview, [labelled(neighbour.label, neighbour.trait_class), ` at distance ${neighbour.distance.toFixed(3)}`]),
      ),
      el("table", {}, quantities("Alike in", neighbour.alike), quantities("Unlike in", neighbour.unlike)),
      el("p.hint", {}, "In spreads from the collection's mean."),
      facts(neighbour),
    ),
  );
  dialog.showModal();
}

function moveFocus(event) {
  const cards = [...event.currentTarget.children];
  const across = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  cards[cards.findIndex((one) => one.contains(event.target)) + step]?.querySelector("a").focus();
}
