// Beside a hunt: the finds against the galaxies seen, and how many remain.

import { barred } from "./controls.js";
import { button, count, el } from "./dom.js";
import { picture } from "./pictures.js";
import { api, complain } from "./server.js";
import { address, current, go, where } from "./state.js";

const [WIDTH, HEIGHT] = [232, 120];
const REST_MS = 400;

export async function progressPanel(name, signal) {
  const [tally, estimate] = [el("div"), el("div.estimate", { role: "status" })];
  const showTally = async () => tally.replaceChildren(...tallied(await api("hunt", { name }, { signal })));
  const showEstimate = async () => estimate.replaceChildren(...estimated(await api("hunt/remaining", { name, where: where() }, { signal })));
  const failed = (error) => complain("The hunt's progress is out of date", error);
  let resting;
  addEventListener("saved", () => {
    clearTimeout(resting);
    resting = setTimeout(() => showTally().then(showEstimate).catch(failed), REST_MS);
  }, { signal });
  await showTally();
  showEstimate().catch(failed);
  const isRandom = current().has("random");
  const forget = () =>
    confirm(`Delete the hunt “${name}” and all its verdicts?`) &&
    api("hunt", { name }, { method: "DELETE" }).then(() => go("?view=hunts"), (error) => complain("It was not deleted", error));
  const tools = el("div.tools", {},
    button("Draw at random", () => go(address({ random: isRandom ? null : true, tab: null })), {
      "aria-pressed": isRandom,
      title: "Judging galaxies that are drawn at random narrows the interval",
    }),
    button("Delete", forget),
  );
  return el("aside.progress", { "aria-label": "Progress" }, tally, el("div", {}, estimate, !barred() && tools));
}

function tallied({ seen, found, found_at: foundAt, traits, images }) {
  const previews = Object.values(images);
  return [
    el("p.verdict", {}, el("b", {}, `${count(found)} found`), ` among ${count(seen)} seen`),
    curve(foundAt, seen),
    el("p.hint", {}, `Finds against galaxies seen${traits.length ? `, from the trait ${traits.join(" and ")}` : ""}`),
    el("div.marks", {}, el("div", {}, previews.map((one) => picture(one)))),
  ];
}

function estimated({ estimate, low, high, unjudged, drawn }) {
  if (estimate === null) return [el("p.hint", {}, "Judge a whole page, for an estimate of how many remain.")];
  return [
    el("p.verdict", {}, el("b", {}, `About ${count(estimate)} unfound`)),
    el("p.hint", {}, `${count(low)} to ${count(high)} (90% interval), among ${count(unjudged)} unjudged. ${count(drawn)} of those seen were drawn at random.`),
  ];
}

function curve(foundAt, seen) {
  const x = (number) => (WIDTH * number) / Math.max(1, seen);
  const y = (number) => HEIGHT * (1 - number / Math.max(1, foundAt.length));
  const shape = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const pair of Object.entries(attributes)) made.setAttribute(...pair);
    return made;
  };
  const chart = shape("svg", { viewBox: `-2 -2 ${WIDTH + 4} ${HEIGHT + 4}`, role: "img", "aria-label": "Finds against galaxies seen" });
  const steps = foundAt.map((at, number) => `H${x(at - 1)}L${x(at)} ${y(number + 1)}`);
  chart.append(shape("path", { d: `M0 0V${HEIGHT}H${WIDTH}`, class: "axes" }), shape("path", { d: `M0 ${HEIGHT}${steps.join("")}H${WIDTH}` }));
  for (const [number, place] of [[foundAt.length, { x: 5, y: 10 }], [seen, { x: WIDTH, y: HEIGHT - 5, "text-anchor": "end" }]]) {
    chart.append(Object.assign(shape("text", place), { textContent: count(number) }));
  }
  return chart;
}
