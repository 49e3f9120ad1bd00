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
