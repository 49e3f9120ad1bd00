// Labelling: one galaxy at a time, one key for each class. The next ones are fetched ahead.

import { dot } from "./cards.js";
import { barred, downloads } from "./controls.js";
import { button, count, el, heading, notice, percent } from "./dom.js";
import { send, waiting } from "./outbox.js";
import { look, original, viewer } from "./pictures.js";
import { api, complain } from "./server.js";
import { index, meet, remember, unfiltered, where } from "./state.js";

const KEYS = "1234567890abcdefghijklmnpqrtvwxyz"; // s skips, u undoes and o shows the overlay
const [AHEAD, REFILL, KEPT_UNDOS] = [3, 4, 10];
const FEWEST_FOR_PERCENT = 20;
let done = []; // for Undo: each galaxy, and its class unless it was skipped

const alphabetical = new Intl.Collator("en", { numeric: true }).compare;
const stored = (name) => JSON.parse(localStorage.getItem(`${name} ${index.key}`) ?? "[]");
const store = (name, values) => localStorage.setItem(`${name} ${index.key}`, JSON.stringify(values));

export async function label(parameters, signal) {
  if (barred()) return barred();
  const [stage, choices, score] = [el("div.stage"), el("div.classes"), el("div", { role: "status" })];
  const [moved, last] = [el("p.warning", { role: "status", hidden: "" }), el("p.hint", { role: "status" })];
  if (!done.length) done = history.state?.done ?? [];
  const queue = newQueue(signal);
  const undo = button("Undo", takeBack, { "data-key": "u", title: "Key u" });

  async function show() {
    undo.disabled = !done.length;
    last.textContent = done.length ? `${done.at(-1).galaxy.id}: ${done.at(-1).name ?? "skipped"}` : "";
    remember({ done: done.slice(-KEPT_UNDOS) });
    if (!queue.galaxies.length) {
      stage.replaceChildren(el("p.loading", {}, "Choosing…"));
      await queue.fill();
    }
    const [galaxy] = queue.galaxies;
    stage.replaceChildren(galaxy ? viewer([galaxy], [galaxy.id]) : finished());
    if (queue.galaxies.length <= AHEAD) queue.fill().catch((error) => complain("No more could be chosen", error));
  }

  // With no class, the galaxy is skipped.
  function answer(name) {
    const galaxy = queue.galaxies.shift();
    if (!galaxy) return;
    done.push({ galaxy, name });
    showClasses();
    if (name) send("labels", {}, { labels: { [galaxy.id]: name } });
    else store("skipped", [...stored("skipped"), galaxy.id]);
    show().catch((error) => complain("No more could be chosen", error));
  }

  function takeBack() {
    const { galaxy, name } = done.pop();
    if (!name) store("skipped", stored("skipped").filter((id) => id !== galaxy.id));
    else send("labels", {}, { labels: { [galaxy.id]: null } });
    queue.galaxies.unshift(galaxy);
    show();
  }

  function finished() {
    const revisit = () => {
      store("skipped", []);
      show();
    };
    return notice("Nothing is left to label", "Every galaxy that passes the filter has a label, or was skipped.",
      where() && el("a.button", { href: unfiltered() }, "Clear the filter"),
      stored("skipped").length > 0 && button("Show the skipped ones", revisit));
  }

  // Keys go in alphabetical order, so that browsers agree. They never move unasked while the view is open.
  let classes;
  function dealKeys() {
    classes = [...new Set([...Object.keys(index.classes), ...stored("named")])].sort(alphabetical);
    const shifted = stored("keys").filter((name, place) => classes.includes(name) && classes[place] !== name);
    moved.textContent = `Keys have moved: ${shifted.map((name) => `${name} is now ${KEYS[classes.indexOf(name)] ?? "a click"}`).join(", ")}.`;
    moved.hidden = !shifted.length;
    store("keys", classes);
    meet(classes);
    showClasses();
  }

  function showClasses() {
    const forget = (name) => () => {
      store("named", stored("named").filter((other) => other !== name));
      dealKeys();
    };
    choices.replaceChildren(...classes.map((name, place) =>
      el("div", {},
        button([el("kbd", {}, KEYS[place]), dot(name), name], () => answer(name), { "data-key": KEYS[place] }),
        !Object.hasOwn(index.classes, name) && !done.some((one) => one.name === name) && button("×", forget(name), { "aria-label": `Remove the class ${name}` }),
      ),
    ));
  }

  const showScore = () =>
    api("labels/accuracy", { where: where() }, { signal }).then(
      (reply) => score.replaceChildren(...scored(reply)),
      (error) => complain("The accuracy is out of date", error),
    );
  let resting;
  addEventListener("saved", () => {
    clearTimeout(resting);
    resting = setTimeout(showScore, 300);
  }, { signal });
  dealKeys();
  await Promise.all([show(), showScore()]);
  return [
    heading("Label", "Give each galaxy a class with its key. The next is the one that should teach the most.",
      downloads("Download types", "labels/download", { where: where() }, "types", { pictured: false })),
    el("div.labelling", {}, stage, el("aside", { "aria-label": "Classes" },
      moved,
      choices,
      classForm(dealKeys, !classes.length),
      el("div.tools", {}, button("Skip", () => answer(null), { "data-key": "s", title: "Key s" }), undo, last),
      score,
    )),
  ];
}

function newQueue(signal) {
  const galaxies = [];
  let filling = null;
  async function extend() {
    const unsaved = waiting().flatMap(({ json }) => Object.keys(json.labels ?? {}));
    const skip = [...stored("skipped"), ...unsaved, ...galaxies.map(({ id }) => id)];
    const chosen = await api("labels/next", {}, { json: { count: REFILL, where: where(), skip }, signal });
    for (const galaxy of chosen.filter(({ id }) => !galaxies.some((one) => one.id === id))) {
      galaxies.push(galaxy);
      if (galaxy.preview) original(galaxy.id, look);
    }
  }
  return { galaxies, fill: () => (filling ??= extend().finally(() => (filling = null))) };
}

function classForm(onchange, isFirst) {
  const names = el("input", {
    type: "text",
    required: "",
    autofocus: isFirst ? "" : null,
    placeholder: isFirst ? "Such as: smooth, spiral" : "More classes",
    "aria-label": "New classes, between commas",
  });
  const hint = el("p.hint", { hidden: isFirst ? null : "" }, "Name your classes, between commas. They get keys in alphabetical order.");
  function onsubmit(event) {
    event.preventDefault();
    // Only capitals tell SBc from Sbc, but a longer word is one class in any case.
    const key = (name) => (name.length > 4 ? name.toLowerCase() : name);
    for (const name of names.value.split(",").map((part) => part.trim()).filter(Boolean)) {
      const known = [...Object.keys(index.classes), ...stored("named")];
      if (!known.map(key).includes(key(name))) store("named", [...stored("named"), name]);
    }
    Object.assign(names, { value: "", placeholder: "More classes" }).blur();
    hint.hidden = true;
    onchange();
  }
  return el("form.naming", { onsubmit }, hint, names, el("button", {}, "Add"));
}

function scored({ labelled, checked, accuracy, low, high }) {
  const right = checked < FEWEST_FOR_PERCENT ? `${Math.round(accuracy * checked)} of ${checked}` : percent(accuracy);
  return [
    el("h3", {}, `${count(labelled)} labelled`),
    accuracy === null ? "" : el("p.verdict", {}, el("b", {}, `${right} right`), ` (${percent(low)} to ${percent(high)})`),
    el("p.hint", {}, accuracy === null
      ? "Every fifth galaxy is drawn at random. After about 25 labels, those show how often the vote is right."
      : `On the ${count(checked)} that were drawn at random, each typed by the other labels. The range is a 95% interval.`),
  ];
}
