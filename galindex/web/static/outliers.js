import { card, grid, labelled } from "./cards.js";
import { barred, paged, tabs } from "./controls.js";
import { detailsButton } from "./details.js";
import { button, count, el, heading, notice, percent, select } from "./dom.js";
import { send } from "./outbox.js";
import { api } from "./server.js";
import { address, go, index, where } from "./state.js";

const KINDS = {
  odd: {
    title: "Least like any other",
    remark: "Rare objects and bad frames. Each number is the mean distance to the nearest galaxies.",
    unchecked: "There are too few galaxies here to compare.",
    show: (one) => card(one, { figure: one.score.toFixed(2), actions: detailsButton(one) }),
  },
  duplicate: {
    title: "Near-duplicates",
    remark: "Pairs far closer than neighbours usually are, with the distance between them.",
    unchecked: "There are too few galaxies here to compare.",
    empty: "No picture seems to be stored twice.",
    show: (one) => grid([card(one.other), card(one, { figure: one.score.toFixed(2), actions: detailsButton(one) })]),
  },
  mislabelled: {
    title: "Labels that their neighbours contradict",
    remark: "Each number is the share of the vote that goes against the label.",
    unchecked: "None of these galaxies has the label of a class with over ten members, which a vote needs.",
    empty: "No label is outvoted by its neighbours.",
    show: doubtful,
  },
};

export async function outliers(parameters, signal) {
  const kind = parameters.get("kind") ?? "odd";
  const latest = parameters.has("latest");
  const { title, remark, unchecked, empty, show } = KINDS[kind];
  const [list, shown] = [kind === "duplicate" ? el("div.pairs") : grid([]), new Set()];
  let [start, totals] = [0, {}];
  const content = await paged(list, 48, async (size) => {
    // A correction moves the later ones up, so each page looks back over the last.
    const back = kind === "mislabelled" ? Math.min(start, 500 - size) : 0;
    const reply = await api("outliers", { kind, latest, where: where(), start: start - back, count: size + back }, { signal });
    [start, totals] = [start + size, reply.totals[kind]];
    const fresh = reply[kind].filter(({ id, other }) => !shown.has(kind === "duplicate" ? `${id} ${other.id}` : id));
    for (const { id, other } of fresh) shown.add(kind === "duplicate" ? `${id} ${other.id}` : id);
    return { items: fresh.map(show), isLast: start >= totals.total };
  });
  return [
    heading(
      totals.total && kind !== "odd" ? `${title}: ${count(totals.total)}` : title,
      totals.checked ? `${remark} ${count(totals.checked)} were checked.` : remark,
      tabs("Kinds of outlier", "kind", { odd: "Oddest", duplicate: "Duplicates", mislabelled: "Doubtful labels" }, kind),
      button("Latest ingest only", () => go(address({ latest: latest ? null : true })), { "aria-pressed": latest }),
    ),
    ...(totals.total ? content : [totals.checked ? notice("Nothing found", empty) : notice("Nothing was checked", unchecked)]),
  ];
}

function doubtful(galaxy) {
  const made = card(galaxy, { figure: percent(galaxy.score), remark: `vote: ${galaxy.suggested}`, actions: detailsButton(galaxy) });
  const relabel = (label) => {
    const isUndone = label === galaxy.label && galaxy.label_source !== "the user";
    send("labels", {}, { labels: { [galaxy.id]: isUndone ? null : label } });
    made.querySelector(".label").replaceWith(labelled(label));
  };
  const classes = Object.keys(index.classes).map((name) => [name, name]);
  if (!barred()) made.append(select(`Label of ${galaxy.id}`, classes, galaxy.label, relabel));
  return made;
}
