import { bars, card, facts, grid, labelled } from "./cards.js";
import { barred, downloads, markButtons, menu, nothingPasses, showMark } from "./controls.js";
import { detailsButton } from "./details.js";
import { button, described, el, heading, notice, percent, select, value } from "./dom.js";
import { naming } from "./hunts.js";
import { picture } from "./pictures.js";
import { api } from "./server.js";
import { address, colourOf, current, go, remember, where } from "./state.js";

const OPTIONS = ["id", "upload", "ra", "dec", "radius", "max_distance", "exclude_within", "class_first", "like", "unlike"];
// Marks wait in the address under a second key, until Refine applies them.
const MARKS = { like: { title: "Good examples", pending: "good" }, unlike: { title: "Bad examples", pending: "bad" } };

export async function results(parameters, signal) {
  // The page's k only sets how many are listed; the type never depends on it.
  const k = parameters.get("k") ?? "20";
  const options = Object.fromEntries(OPTIONS.map((key) => [key, parameters.getAll(key)]));
  const result = await api("search", { ...options, explain: true, count: parameters.get("k"), where: where() }, { signal });
  const marking = newMarking();
  const column = captionColumn(result.neighbours, where() ?? "");
  const cards = result.neighbours.map((neighbour) => {
    const made = card(neighbour, {
      figure: neighbour.distance.toFixed(2),
      remark: column && `${column} ${value(neighbour.columns[column])}`,
      actions: [
        markButtons(neighbour.id, (mark) => marking.set(made, mark)),
        detailsButton(neighbour, { beside: reference(result, neighbour), distance: neighbour.distance }),
      ],
    });
    showMark(made, marking.of(neighbour.id));
    return made;
  });
  const sizes = [...new Set(["10", "20", "50", "100", "200", k])].sort((a, b) => a - b);
  const asHunt = () => ({
    like: [...(result.galaxy ? [result.query] : []), ...allMarks("like")],
    unlike: allMarks("unlike"),
    upload: parameters.get("upload"),
  });
  const tools = [
    select("Neighbours", sizes.map((size) => [size, `Show ${size}`]), k, (size) => go(address({ k: size }))),
    menu("Save as a hunt", barred() ?? naming((name) => api("hunt/marks", { name }, { json: asHunt() }))),
    downloads("Download", "result", { result: result.result }, "neighbours"),
  ];
  const empty = where() ? nothingPasses() : notice("No other galaxy is left", "Nothing more matches this search.");
  return el(
    "div.results",
    {},
    queryPanel(result),
    el(
      "section",
      {},
      result.like.length + result.unlike.length > 0
        ? heading("Refined by your marks", "Best first. Each number is the distance to the nearest good example.", tools)
        : heading("Look-alikes", "Nearest first, with distances. Mark good ones + and bad ones − to refine.", tools),
      cards.length ? grid(cards) : empty,
      marking.bar,
    ),
  );
}

// What a neighbour's distance is measured from.
function reference(result, { example }) {
  const marked = example !== result.query && result.like.find(({ id }) => id === example);
  if (marked) return { ...marked, caption: `The nearest good example, ${example}` };
  return { id: result.galaxy?.id, preview: result.preview, caption: `The query, ${result.query}` };
}

// The catalogue value to show under each picture: one that the filter names, or else the first number.
function captionColumn(neighbours, condition) {
  const cells = neighbours.flatMap((neighbour) => Object.entries(neighbour.columns));
  const words = condition.split(/[^\w.]+/);
  return (cells.find(([name]) => words.includes(name)) ?? cells.find(([, cell]) => typeof cell === "number"))?.[0];
}

function queryPanel(result) {
  const total = Object.values(result.votes).reduce((sum, votes) => sum + votes, 0);
  const verdict = result.type
    ? [el("b", {}, result.type), ` ${percent(result.confidence)}`]
    : result.withheld
      ? `No type: ${result.withheld}.`
      : result.trait_class
        ? [el("b", {}, result.trait_class), ", by the model: there are no labels to vote."]
        : "No type: there are no labels to vote.";
  const votes = Object.entries(result.votes).map(([name, shown]) => ({ name, shown, share: shown / total, colour: colourOf(name) }));
  return el(
    "aside",
    { "aria-label": "The query" },
    el("div.frame", {}, picture(result.preview, result.galaxy?.id),
      result.galaxy && el("div.actions", {}, detailsButton({ ...result.galaxy, preview: result.preview }))),
    el(
      "div",
      {},
      el("h2", {}, result.query),
      el("p.hint", {}, result.galaxy ? labelled(result.galaxy.label) : "Your image"),
      result.unusual && el("p.warning", {}, "Unlike anything indexed"),
      el("h3", {}, total ? `Vote of the ${total} nearest` : "Vote"),
      el("p.verdict", {}, verdict),
      bars(votes),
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

const pending = (mark) => current().getAll(MARKS[mark].pending);
const allMarks = (mark) => [...current().getAll(mark), ...pending(mark)];

function newMarking() {
  const tally = el("span", { role: "status" });
  const refine = () => go(address({ like: allMarks("like"), unlike: allMarks("unlike"), good: null, bad: null }), { inGrid: true });
  const bar = el("div.refine", {}, tally, button("Refine", refine, { class: "primary", "data-key": "r" }));

  function showTally() {
    tally.textContent = `${pending("like").length} good, ${pending("unlike").length} bad`;
    bar.hidden = !pending("like").length && !pending("unlike").length;
  }

  function set(item, given) {
    const { id } = item.dataset;
    const listed = (mark) => [...pending(mark).filter((other) => other !== id), ...(mark === given ? [id] : [])];
    const changes = { good: listed("like"), bad: listed("unlike") };
    remember({}, address(changes));
    for (const link of document.querySelectorAll("#filter a, .marks a")) link.setAttribute("href", address(changes, link.getAttribute("href")));
    showMark(item, given);
    showTally();
  }

  showTally();
  return { bar, set, of: (id) => Object.keys(MARKS).find((mark) => pending(mark).includes(id)) };
}
