import { card, grid } from "./cards.js";
import { button, el, heading, notice } from "./dom.js";
import { address, api, go, only } from "./state.js";

const KINDS = {
  odd: {
    tab: "Oddest",
    title: "Least like any other",
    remark: "Rare objects and bad frames. Each number is the mean distance to the nearest galaxies.",
    empty: "There are too few galaxies here to compare.",
    show: (found) => grid(found.map((one) => card(one, { figure: one.score.toFixed(2) }))),
  },
  duplicate: {
    tab: "Duplicates",
    title: "Near-duplicates",
    remark: "Pairs far closer than neighbours usually are, with the distance between them.",
    empty: "No picture seems to be stored twice.",
    show: (found) =>
      el("div.pairs", {}, found.map((one) => grid([card(one.other), card(one, { figure: one.score.toFixed(2) })]))),
  },
  mislabelled: {
    tab: "Doubtful labels",
    title: "Labels that their neighbours contradict",
    remark: "Each number is the share of the vote that goes against the label.",
    empty: "No label is outvoted by its neighbours.",
    show: (found) =>
      grid(found.map((one) => card(one, { figure: `${Math.round(100 * one.score)}%`, remark: `vote: ${one.suggested}` }))),
  },
};

export async function outliers(parameters, signal) {
  const kind = parameters.get("kind") ?? "odd";
  const latest = parameters.has("latest");
  const found = (await api("outliers", address({ kind, count: 48 }, only("where", "latest")), { signal }))[kind];
  const { title, remark, empty, show } = KINDS[kind];
  const tabs = Object.entries(KINDS).map(([key, { tab }]) =>
    el("a", { href: address({ kind: key }), "aria-current": key === kind ? "page" : null }, tab),
  );
  return [
    heading(
      title,
      remark,
      el("nav.tabs", { "aria-label": "Kinds of outlier" }, tabs),
      button("Latest ingest only", () => go(address({ latest: latest ? null : true })), { "aria-pressed": latest }),
    ),
    found.length ? show(found) : notice("Nothing found", empty),
  ];
}
