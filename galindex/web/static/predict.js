// Predicting a column or a condition: the first rows, and the whole table to download.

import { downloads, nothingPasses, paged } from "./controls.js";
import { el, galaxies, heading, notice, select, sentence, value } from "./dom.js";
import { OWN_COLUMN } from "./filter.js";
import { picture } from "./pictures.js";
import { api } from "./server.js";
import { address, go, index, searchFor, where } from "./state.js";

const TITLE = "Predict a column";
const NOT_PREDICTED = ["id", "ra", "dec", "withheld"];

export async function predict(parameters, signal) {
  const asked = { column: parameters.get("column"), learn_from: parameters.get("learn_from"), where: where() };
  const form = question(asked);
  if (!asked.column) {
    return [heading(TITLE, "Learn a value from 20 or more galaxies that have it, and get it for all, with an interval or a probability."), form];
  }
  const body = el("tbody");
  let last, more;
  try {
    [, more] = await paged(body, 20, async (count) => {
      last = await api("predict", { ...asked, count, start: body.children.length }, { signal });
      const items = last.rows.map((row, place) => tableRow(row, last.galaxies[place], asked.column));
      return { items, isLast: body.children.length + items.length >= last.total };
    });
  } catch (error) {
    if (error.status !== 400) throw error;
    // The form stays, so that a slip can be corrected.
    return [heading(TITLE), form, Object.assign(notice("That cannot be predicted", inPageWords(error.message)), { role: "alert" })];
  }
  if (!last.total) return [heading(TITLE), form, nothingPasses()];
  const titles = predicted(last.rows[0]).map((name) => title(name.slice(asked.column.length + 1)));
  return [
    heading(
      `${asked.column}, predicted for ${galaxies(last.total)}`,
      "No galaxy's own value goes into its prediction. These hold for galaxies like those whose values are known.",
      downloads("Download", "predict/download", asked, "predicted", { pictured: false }),
    ),
    form,
    ...last.notes.map((note) => notice("Take care", sentence(note))),
    el("div.predictions", {}, el("table", {},
      el("thead", {}, el("tr", {}, ["Galaxy", isStored(asked.column) && "Known", ...titles].map((name) => name && el("th", {}, name)))),
      body,
    )),
    more,
  ];
}

const inPageWords = (message) =>
  sentence(message)
    .replace(/^The filter/, "The condition")
    .replace("ingest(labels=)", "galindex ingest --labels")
    .replace(/(any )?learn_from=/, "“Learn only from”");

const stored = () => [...(index.labelled ? ["label"] : []), ...index.columns.filter((name) => !OWN_COLUMN.test(name))];
const isStored = (column) => stored().includes(column);
const predicted = (row) => Object.keys(row).filter((name) => !NOT_PREDICTED.includes(name));

const title = (ending) =>
  ({ predicted: "Predicted", low: "90% from", high: "to", probability: "Probability" })[ending] ??
  `P(${ending.slice("probability_".length)})`;

function question({ column, learn_from: learnFrom }) {
  const field = (label, placeholder, text) =>
    el("input", { type: "text", "aria-label": label, placeholder, value: text, spellcheck: "false" });
  const typed = Object.assign(field("Column or condition", "Or a condition, such as z < 0.04", column), { required: true });
  const known = field("Learn only from", "all, or such as z > 0", learnFrom);
  const ask = (name) => go(address({ column: name.trim(), learn_from: known.value.trim() }));
  function onsubmit(event) {
    event.preventDefault();
    ask(typed.value);
  }
  const choices = [["", "Choose a column"], ...stored().map((name) => [name, name])];
  return el("form.question", { onsubmit },
    select("Stored column", choices, column, ask),
    typed,
    el("label", {}, el("span.hint", {}, "Learn only from"), known),
    el("button.primary", {}, "Predict"),
    !stored().length && el("p.hint", {}, "This index has no columns of yours yet. Add a table with galindex ingest --labels."),
  );
}

function tableRow(row, galaxy, column) {
  const names = predicted(row);
  const shown = (name) => {
    if (typeof row[name] !== "number") return value(row[name]);
    return name.startsWith(`${column}_probability`) ? row[name].toFixed(2) : value(Number(row[name].toPrecision(4)));
  };
  return el(
    "tr",
    {},
    el("td", {}, el("a", { href: searchFor({ id: row.id }) }, galaxy.preview && picture(galaxy.preview), row.id)),
    isStored(column) && el("td.hint", {}, value(column === "label" ? galaxy.label : galaxy.columns[column])),
    row.withheld ? el("td.hint", { colspan: names.length }, `Withheld: ${row.withheld}`) : names.map((name) => el("td", {}, shown(name))),
  );
}
