// Building elements. Strings always become text nodes, so ids and labels are never read as markup.

export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== undefined && value !== null) element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const byId = (id) => document.getElementById(id);

export const button = (text, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, text);

export const count = (number) => number.toLocaleString("en");

export const galaxies = (number) => `${count(number)} ${number === 1 ? "galaxy" : "galaxies"}`;

export function value(cell) {
  if (typeof cell !== "number" || Number.isInteger(cell)) return String(cell ?? "–");
  return String(Number(cell.toPrecision(5)));
}

export const heading = (title, remark, ...tools) =>
  el("div.heading", {}, el("div", {}, el("h1", {}, title), el("p", {}, remark)), el("div.tools", {}, tools));

export const notice = (title, text, ...actions) =>
  el("div.notice", {}, el("h2", {}, title), el("p", {}, text), el("div.tools", {}, actions));

export const select = (label, choices, chosen, onchange) =>
  el(
    "select",
    { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    choices.map(([key, text]) => el("option", { value: key, selected: key === chosen ? "" : null }, text)),
  );

export const percent = (share) => `${Math.round(100 * share)}%`;

// The server's messages start in lower case, and may start with a user's own name for something.
export const sentence = (message) =>
  message
    .replace(/^(--where|`where=`)/, "The filter")
    .replace(/^(no|the|this|give|another|there|a|cannot) /, (word) => word[0].toUpperCase() + word.slice(1))
    .replaceAll("`", "");

export const described = (text, key) => ({ "aria-label": text, title: key ? `${text} (key ${key})` : text, "data-key": key });

// A key presses the button that names it: on the card in focus, or else anywhere in the view.
export function pressShortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches?.("input:is([type=text], [type=search]), select")) return;
  const scope = document.querySelector("dialog[open]") ?? byId("view");
  const key = event.key === "=" ? "+" : event.key.toLowerCase();
  const named = `[data-key="${CSS.escape(key)}"]`;
  const target = event.target.closest?.(".card")?.querySelector(named) ?? scope.querySelector(`${named}:not(.card *, [hidden] *)`);
  if (!target) return;
  event.preventDefault();
  target.click();
}
