// The pieces that show one galaxy.

import { el, percent, value } from "./dom.js";
import { picture } from "./pictures.js";
import { colourOf, index, searchFor } from "./state.js";

export const dot = (label, background = colourOf(label)) => el("i.dot", { style: { background } });

export const labelled = (label, traitClass) =>
  el("span.label", {}, dot(label), label ?? (traitClass ? `model: ${traitClass}` : "no label"));

export function card(galaxy, { figure, remark, actions, onclick } = {}) {
  return el(
    "li.card",
    { "data-id": galaxy.id },
    el(
      "a",
      { href: searchFor({ id: galaxy.id }), title: onclick ? galaxy.id : `Find galaxies like ${galaxy.id}`, onclick },
      el("span.frame", {}, picture(galaxy.preview, galaxy.id), figure && el("span.figure", {}, figure)),
      el("span.line", {}, el("b", {}, galaxy.id)),
      el("span.line", {}, labelled(galaxy.label, galaxy.trait_class)),
      remark && el("span.line", {}, el("span", {}, remark)),
    ),
    actions && el("div.actions", {}, actions),
  );
}

export const grid = (cards) => el("ul.grid", { onkeydown: moveFocus }, cards);

export const facts = (galaxy) => [traits(galaxy), skyLinks(galaxy), values(galaxy)];

export const bars = (rows) =>
  el("ul.votes", {}, rows.map(({ name, shown, share, colour, title }) =>
    el("li", { title }, el("span", {}, name), el("span", {}, shown), el("i", { style: { width: percent(share), background: colour } })),
  ));

function traits(galaxy) {
  if (!galaxy.trait_class) return galaxy.trait_class === null && el("p.hint", {}, `No traits: ${galaxy.withheld}.`);
  const rows = Object.entries(index.traits).map(([name, event]) => {
    const share = galaxy[`trait_${name}`];
    return { name: name.replace("_", "-"), shown: percent(share), share, title: `The probability that ${event}` };
  });
  return el("div.traits", {}, el("h3", {}, "By the model"), el("p", {}, `${galaxy.trait_class}, T = ${galaxy.trait_t_type.toFixed(1)}`), bars(rows));
}

function skyLinks({ ra, dec }) {
  if (ra === null) return null;
  const [east, north] = [ra.toFixed(5), `${dec < 0 ? "" : "%2B"}${dec.toFixed(5)}`];
  const sites = {
    "Legacy Survey": `www.legacysurvey.org/viewer?ra=${east}&dec=${dec.toFixed(5)}&zoom=14`,
    SIMBAD: `simbad.cds.unistra.fr/simbad/sim-coo?Coord=${east}%20${north}&Radius=30&Radius.unit=arcsec`,
    NED: `ned.ipac.caltech.edu/conesearch?search_type=Near%20Position%20Search&in_csys=Equatorial&in_equinox=J2000&coordinates=${east}d%20${north}d&radius=0.5`,
  };
  return el("p.links", {}, Object.entries(sites).map(([name, site]) => el("a", { href: `https://${site}`, target: "_blank", rel: "noreferrer" }, name)));
}

function values({ ra, dec, quality, columns }) {
  const rows = [
    ["RA", ra?.toFixed(5)],
    ["Dec", dec?.toFixed(5)],
    ...Object.entries(columns ?? {}),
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

function moveFocus(event) {
  const cards = [...event.currentTarget.children];
  const across = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  cards[cards.findIndex((one) => one.contains(event.target)) + step]?.querySelector("a").focus();
}
