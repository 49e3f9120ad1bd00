import { card, facts, grid, labelled, picture, showComparison } from "./cards.js";
import { button, el, heading, notice, select, value } from "./dom.js";
import { nothingPasses } from "./gallery.js";
import { address, api, colourOf, go, only } from "./state.js";

const OPTIONS = ["id", "upload", "ra", "dec", "radius", "max_distance", "where", "exclude_within", "class_first", "like", "unlike"];
const MARKS = {
  like: { sign: "+", action: "More like", title: "Good examples" },
  unlike: { sign: "−", action: "Less like", title: "Bad examples" },
};
const FORMATS = { csv: "CSV", vot: "VOTable", fits: "FITS", ecsv: "ECSV", parquet: "Parquet", png: "Pictures (PNG)" };

export async function results(parameters, signal) {
  // The page's k only sets how many are listed; the type never depends on it.
  const k = parameters.get("k") ?? "20";
  const count = parameters.has("k") ? { count: k } : {};
  const result = await api("search", address({ explain: true, ...count }, only(...OPTIONS)), { signal });
  const refined = result.like.length + result.unlike.length > 0;
  const marking = newMarking(parameters);
  const column = captionColumn(result.neighbours, parameters.get("where") ?? "");
  const cards = result.neighbours.map((neighbour) =>
    card(neighbour, {
      figure: neighbour.distance.toFixed(2),
      remark: column && `${column} ${value(neighbour.columns[column])}`,
      actions: [
        marking.buttons(neighbour.id),
        button("i", () => showComparison(result, neighbour), described(`Details of ${neighbour.id}`, "i")),
      ],
    }),
  );
  const sizes = [...new Set(["10", "20", "50", "100", "200", k])].sort((a, b) => a - b);
  const tools = [
    select("Neighbours", sizes.map((size) => [size, `Show ${size}`]), k, (size) => go(address({ k: size }))),
    el(
      "details.menu",
      {},
      el("summary.button", {}, "Download"),
      el("div", {}, Object.entries(FORMATS).map(([format, name]) =>
        el("a", { href: `api/download${address({ format, ...count }, only(...OPTIONS))}`, download: "" }, name),
      )),
    ),
  ];
  const empty = parameters.has("where") ? nothingPasses() : notice("No other galaxy is left", "Nothing more matches this search.");
  return el(
    "div.results",
    {},
    queryPanel(result),
    el(
      "section",
      { onkeydown: pressShortcut },
      refined
        ? heading("Refined by your marks", "Best first. Each number is the distance to the nearest good example.", tools)
        : heading("Look-alikes", "Nearest first, with distances. Mark good ones + and bad ones − to refine.", tools),
      cards.length ? grid(cards) : empty,
      marking.bar,
    ),
  );
}

// The catalogue value to show under each picture: one that the filter names, or else the first number.
function captionColumn(neighbours, where) {
  const cells = neighbours.flatMap((neighbour) => Object.entries(neighbour.columns));
  const words = where.split(/[^\w.]+/);
  return (cells.find(([name]) => words.includes(name)) ?? cells.find(([, cell]) => typeof cell === "number"))?.[0];
}

function queryPanel(result) {
  const total = Object.values(result.votes).reduce((sum, votes) => sum + votes, 0);
  const verdict = result.type
    ? [el("b", {}, result.type), ` ${Math.round(100 * result.confidence)}%`]
    : result.withheld
      ? `No type: ${result.withheld}.`
      : result.trait_class
        ? [el("b", {}, result.trait_class), ", by the model: there are no labels to vote."]
        : "No type: there are no labels to vote.";
  const bars = Object.entries(result.votes).map(([label, votes]) =>
    el("li", {}, el("span", {}, label), el("span", {}, votes),
      el("i", { style: { width: `${(100 * votes) / total}%`, background: colourOf(label) } })),
  );
  return el(
    "aside",
    { "aria-label": "The query" },
    picture(result.preview),
    el(
      "div",
      {},
      el("h2", {}, result.query),
      el("p.hint", {}, result.galaxy ? labelled(result.galaxy.label) : "Your image"),
      result.unusual && el("p.warning", {}, "Unlike anything indexed"),
      el("h3", {}, total ? `Vote of the ${total} nearest` : "Vote"),
      el("p.verdict", {}, verdict),
      el("ul.votes", {}, bars),
    ),
    Object.keys(MARKS).map((mark) => result[mark].length > 0 && markList(mark, result[mark])),
    el("details", { open: matchMedia("(min-width: 821px)").matches ? "" : null }, el("summary", {}, "Values"), facts(result.galaxy ?? result)),
  );
}

function markList(mark, marked) {
  const without = (id) => address({ [mark]: marked.map((one) => one.id).filter((other) => other !== id) });
  const link = ({ id, preview }) =>
    el("a", { href: without(id), ...described(`Unmark ${id}`) }, preview ? picture(preview) : id);
  return el(`div.marks.${mark}`, {}, el("h3", {}, MARKS[mark].title), el("div", {}, marked.map(link)));
}

// Marks gather here until Refine moves them into the address.
function newMarking(parameters) {
  const pending = new Map();
  const having = (mark) => [...pending].filter(([, given]) => given === mark).map(([id]) => id);
  const all = (mark) => [...parameters.getAll(mark), ...having(mark)];
  const tally = el("span", { role: "status" });
  const refine = () => go(address({ like: all("like"), unlike: all("unlike") }));
  const bar = el("div.refine", { hidden: "" }, tally, button("Refine", refine, { class: "primary", "data-key": "r" }));

  function toggle(id, mark, item) {
    if (pending.get(id) === mark) pending.delete(id);
    else pending.set(id, mark);
    item.dataset.mark = pending.get(id) ?? "";
    for (const one of item.querySelectorAll("[aria-pressed]")) {
      one.setAttribute("aria-pressed", one.value === pending.get(id));
    }
    tally.textContent = `${having("like").length} good, ${having("unlike").length} bad`;
    bar.hidden = !pending.size;
  }

  const buttons = (id) =>
    Object.entries(MARKS).map(([mark, { sign, action }]) =>
      button(sign, (event) => toggle(id, mark, event.target.closest(".card")), {
        ...described(`${action} ${id}`, mark === "like" ? "+" : "-"),
        value: mark,
        "aria-pressed": "false",
      }),
    );
  return { bar, buttons };
}

const described = (text, key) => ({ "aria-label": text, title: key ? `${text} (key ${key})` : text, "data-key": key });

function pressShortcut(event) {
  const key = event.key === "=" ? "+" : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey || !["+", "-", "i", "r"].includes(key)) return;
  const scope = key === "r" ? event.currentTarget.querySelector(".refine:not([hidden])") : event.target.closest(".card");
  scope?.querySelector(`[data-key="${key}"]`).click();
}
