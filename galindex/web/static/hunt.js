// One hunt: the candidates to judge, the finds and the rejected.

import { card, grid } from "./cards.js";
import { barred, downloads, markButtons, paged, showMark, tabs } from "./controls.js";
import { detailsButton, showDetails } from "./details.js";
import { button, byId, el, heading, notice } from "./dom.js";
import { flush, send } from "./outbox.js";
import { progressPanel } from "./progress.js";
import { api, complain } from "./server.js";
import { address, go, remember, where } from "./state.js";

const TABS = { next: "To judge", found: "Finds", rejected: "Rejected" };
const REMARKS = {
  next: "Mark the ones that you want +. Each verdict is saved at once.",
  found: "The latest first. Press + again to take a verdict back.",
  rejected: "The latest first. Press − again to take a verdict back.",
};
const steps = new Map(); // for each hunt, the verdicts that Undo would restore

export async function hunt(parameters, signal) {
  const name = parameters.get("hunt");
  const tab = parameters.get("tab") ?? (barred() ? "found" : "next");
  if (!(await api("hunts", {}, { signal })).some((one) => one.name === name)) {
    return notice("There is no such hunt", `None is called “${name}”.`, el("a.button", { href: "?view=hunts" }, "See the hunts"));
  }
  const judge = newJudge(name);
  const [panel, content] = await Promise.all([
    progressPanel(name, signal),
    tab === "next" ? (barred() ?? candidates(name, parameters.has("random"), judge, signal)) : judged(name, tab === "found", judge, signal),
  ]);
  const tools = [
    tabs("Parts of the hunt", "tab", TABS, tab),
    !barred() && judge.undo,
    downloads("Download the finds", "hunt/download", { name, where: where() }, name),
  ];
  return el("div.results", {}, panel, el("section", {}, heading(name, REMARKS[tab], tools), content));
}

// The page of candidates stays as it is through a reload, so that no unjudged one slips away.
async function candidates(name, random, judge, signal) {
  const { listed = await api("hunt/next", { name, random, where: where() }, { method: "POST", signal }) } = history.state ?? {};
  if (!listed.length) return notice("No galaxy is left", "Every galaxy that passes the filter has a verdict.");
  remember({ listed });
  const cards = listed.map((one) => judge.card(one, null, one.chance && "drawn at random"));
  // Another tab, or a later page, may have judged some of these.
  async function showVerdicts() {
    const verdicts = new Map(Object.entries(await api("hunt/verdicts", { name }, { signal })));
    for (const one of cards) showMark(one, { true: "like", false: "unlike" }[verdicts.get(one.dataset.id)] ?? null);
  }
  async function advance({ detail }) {
    // Nothing is rejected unseen.
    if (cards.at(-1).getBoundingClientRect().bottom > innerHeight + 1) return scrollBy(0, 0.7 * innerHeight);
    if (detail > 1 || !(await flush())) return;
    await showVerdicts();
    judge.give(cards.filter((one) => !one.dataset.mark).map((one) => [one.dataset.id, "unlike"]));
    if ((await flush()) && !signal.aborted) go(address({}), { inGrid: true });
  }
  const next = button("Reject the unmarked, and go on", async (event) => {
    next.disabled = true;
    await advance(event).catch((error) => complain("The hunt could not go on", error));
    next.disabled = false;
  }, { class: "primary", "data-key": "n", title: "Key n, which first scrolls to the end" });
  await showVerdicts();
  return [grid(cards), el("div.more", {}, next)];
}

async function judged(name, verdict, judge, signal) {
  const [list, mark] = [grid([]), verdict ? "like" : "unlike"];
  const content = await paged(list, 60, async (count) => {
    await flush();
    const start = list.querySelectorAll(`[data-mark=${mark}]`).length;
    const { total, galaxies } = await api("hunt/judged", { name, verdict, where: where(), start, count }, { signal });
    return { items: galaxies.map((one) => judge.card(one, mark)), isLast: start + galaxies.length >= total };
  });
  return list.children.length ? content : notice("None yet", "Galaxies appear here as you judge them.");
}

function newJudge(name) {
  const [cards, earlier] = [new Map(), steps.get(name) ?? []];
  steps.set(name, earlier);
  const undo = button("Undo", takeBack, { "data-key": "u", title: "Key u", disabled: earlier.length ? null : "" });

  function save(verdicts) {
    const json = { like: [], unlike: [], unmark: [] };
    for (const [id, mark] of verdicts) {
      json[mark ?? "unmark"].push(id);
      if (cards.has(id)) showMark(cards.get(id), mark);
    }
    undo.disabled = !earlier.length;
    return send("hunt/marks", { name }, json);
  }

  function give(verdicts) {
    if (!verdicts.length) return;
    earlier.push(verdicts.map(([id]) => [id, cards.get(id).dataset.mark || null]));
    save(verdicts);
  }

  async function takeBack() {
    const verdicts = earlier.pop();
    if ((await save(verdicts)) && !verdicts.every(([id]) => cards.has(id))) go(address({}), { inGrid: true });
  }

  function judgedCard(galaxy, mark, remark) {
    const set = (given) => give([[galaxy.id, given]]);
    const answer = (text, given, key) =>
      button(text, () => {
        set(given);
        byId("details").close();
      }, { "data-key": key });
    const details = { actions: !barred() && [answer("+ Want", "like", "+"), answer("− Reject", "unlike", "-")] };
    const onclick = (event) => {
      event.preventDefault();
      showDetails(galaxy, details);
    };
    cards.set(galaxy.id, card(galaxy, { remark, onclick, actions: [!barred() && markButtons(galaxy.id, set), detailsButton(galaxy, details)] }));
    showMark(cards.get(galaxy.id), mark);
    return cards.get(galaxy.id);
  }

  return { undo, give, card: judgedCard };
}
