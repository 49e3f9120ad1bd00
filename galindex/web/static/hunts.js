// The list of hunts, and starting one.

import { barred } from "./controls.js";
import { count, el, heading, select, sentence } from "./dom.js";
import { api } from "./server.js";
import { FILTERS, address, go, index, only } from "./state.js";

const huntAddress = (name) => address({ hunt: name }, only(...FILTERS));

export async function hunts(parameters, signal) {
  const listed = await api("hunts", {}, { signal });
  const item = ({ name, seen, found }) =>
    el("li", {}, el("a", { href: huntAddress(name) }, el("h2", {}, name), el("p.hint", {}, `${count(found)} found among ${count(seen)} seen`)));
  return [
    heading("Hunts", "A hunt finds all the galaxies of one kind. It saves each verdict, and says how many remain."),
    el("ul.hunts", {}, listed.map(item)),
    barred() ?? starting(),
  ];
}

function starting() {
  const traits = Object.keys(index.traits).map((name) => [name, name.replace("_", "-")]);
  const trait = select("Trait", traits, "ring", () => {});
  const table = el("input", { type: "file", required: "", "aria-label": "Table of verdicts" });
  const sendTable = (name) => {
    const [body] = table.files;
    return api("hunt/table", { name, format: body.name.split(".").at(-1).toLowerCase() }, { method: "POST", body });
  };
  const way = (title, ...content) => el("section", {}, el("h3", {}, title), content);
  return el(
    "div.starting",
    {},
    way("Start from examples", el("p", {}, "Search with a galaxy or an image of your own, and choose “Save as a hunt”.")),
    traits.length > 0 && way("From a trait", naming((name) => api("hunt/marks", { name }, { json: { trait: [trait.value] } }), trait)),
    way("From a table of id and verdict (yes or no)", naming(sendTable, table)),
  );
}

// A form that names a hunt, has `start` save its first marks, and opens it.
export function naming(start, ...fields) {
  const name = el("input", { type: "text", required: "", maxlength: 100, placeholder: "Name", "aria-label": "Name of the hunt" });
  const fault = el("p.warning", { role: "status" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      if ((await api("hunts")).some((one) => one.name === name.value.trim())) throw new Error("A hunt has that name already.");
      await start(name.value);
      go(huntAddress(name.value.trim()), { inGrid: true });
    } catch (error) {
      fault.textContent = sentence(error.message);
    }
  }
  return el("form.naming", { onsubmit }, fields, name, el("button.primary", {}, "Start"), fault);
}
