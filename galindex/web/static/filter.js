// The bar that limits every view: label chips, traits, and a typed condition.

import { dot } from "./cards.js";
import { button, byId, count, el } from "./dom.js";
import { api } from "./server.js";
import { address, current, go, index } from "./state.js";

const MAX_CHIPS = 24;
export const OWN_COLUMN = /^(cutout_|trait_|(id|label|ra|dec|ingest_run|withheld)$)/;
const box = byId("where");
let examplesOf;

export function showFilter() {
  const parameters = current();
  const link = (changes, isOn, ...content) =>
    el("a", { href: address(changes), "aria-current": isOn ? "true" : null }, content);
  const chip = (key, value, name, size) => {
    const isOn = key ? parameters.get(key) === value : !parameters.has("label") && !parameters.has("unlabelled");
    const changes = { label: null, unlabelled: null, ...(key && !isOn && { [key]: value }) };
    return link(changes, isOn, key && dot(key === "label" ? value : null), name, el("small", {}, count(size)));
  };
  const largest = Object.entries(index.classes).sort((a, b) => b[1] - a[1]).slice(0, MAX_CHIPS);
  const chips = largest.map(([label, size]) => chip("label", label, label, size));
  if (chips.length && index.labelled < index.count) chips.push(chip("unlabelled", "1", "no label", index.count - index.labelled));
  const had = parameters.getAll("has");
  const trait = (name) => link({ has: had.includes(name) ? had.filter((one) => one !== name) : [...had, name] }, had.includes(name), name.replace("_", "-"));
  byId("classes").replaceChildren(chip(null, null, "All", index.count), ...chips, ...had.map(trait));
  byId("traits").hidden = !Object.keys(index.traits).length;
  byId("traits").lastChild.replaceChildren(
    el("p.hint", {}, "Likelier than not, by the model"),
    ...Object.entries(index.traits).map(([name, event]) => Object.assign(trait(name), { title: `Probably, ${event}` })),
  );
  showColumns().catch(() => (examplesOf = null));
}

async function showColumns() {
  const state = `${index.count} ${index.columns}`;
  if (examplesOf === state) return;
  examplesOf = state;
  const examples = Object.entries(await api("columns"));
  const numeric = examples.filter(([, example]) => !example.includes("=="));
  const telling = numeric.find(([name]) => !OWN_COLUMN.test(name)) ?? numeric.find(([name]) => name === "cutout_radius");
  box.placeholder = `Filter, such as ${(telling ?? examples[0])[1]}`;
  const insert = (example) => () => {
    box.value = box.value.trim() ? `${box.value.trim()} and ${example}` : example;
    box.focus();
  };
  byId("columns").lastChild.replaceChildren(...examples.map(([, example]) => button(example, insert(example))));
}

const apply = () => go(address({ where: box.value.trim() }));

byId("filter").addEventListener("submit", (event) => {
  event.preventDefault();
  apply();
});
box.addEventListener("input", () => !box.value && current().has("where") && apply());
// A chip takes along what has been typed and not yet entered.
byId("filter").addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  link?.setAttribute("href", address({ where: box.value.trim() }, link.getAttribute("href")));
});
