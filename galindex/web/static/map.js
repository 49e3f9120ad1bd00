// The map: dots coloured by label or by the model's class, which turn into pictures where there is room.

import { dot, labelled } from "./cards.js";
import { nothingPasses, tabs } from "./controls.js";
import { button, count, el, galaxies, heading } from "./dom.js";
import { picture } from "./pictures.js";
import { api } from "./server.js";
import { colourOf, go, index, searchFor, where } from "./state.js";

const THUMBNAIL = 56;
const PICTURE_ZOOM = 2;
const MAX_ZOOM = 400;
const WHOLE = { x: 0.5, y: 0.5, zoom: 1 };
const TRAIT_CLASSES = ["elliptical", "spiral", "lenticular", "edge-on spiral", "irregular"];

// Kept between visits, so that Back returns to the same place.
let camera = { ...WHOLE };
let cameraKey = "";

export async function map(parameters, signal) {
  const hasTraits = Object.keys(index.traits).length > 0;
  const byModel = hasTraits && (!index.labelled || parameters.get("colour") === "model");
  const points = await api("map", { where: where() }, { signal });
  if (!points.total) return nothingPasses();
  const key = `${points.x[0]} ${where()}`;
  if (key !== cameraKey) [camera, cameraKey] = [{ ...WHOLE }, key];
  const chart = new Chart(points, signal);
  const shown = points.ids.length;
  const zoomBy = (factor) => () => chart.step(factor);
  return [
    heading(
      shown < points.total ? `A sample of ${count(shown)} from ${galaxies(points.total)}` : `Map of ${galaxies(shown)}`,
      `Look-alikes lie together. Drag to move, zoom in${index.families.length ? " for pictures" : ""}, and choose one to search.`,
      hasTraits && index.labelled > 0 && tabs("Colour by", "colour", { label: "Labels", model: "Model's class" }, byModel ? "model" : "label"),
      button("+", zoomBy(1.6), { "aria-label": "Zoom in" }),
      button("−", zoomBy(1 / 1.6), { "aria-label": "Zoom out" }),
      button("Show all", () => chart.look(WHOLE)),
    ),
    el("div.map", {}, chart.canvas, byModel && legend(points.trait_classes), chart.tip),
  ];
}

// A class shares its colour only with a label of the same name.
const traitColour = (name) => colourOf(name, [...new Set([...index.order, ...TRAIT_CLASSES])]);

const legend = (classes) =>
  el("p.legend", {}, "Coloured by the model's class:", [...TRAIT_CLASSES, null].filter((name) => classes.includes(name)).map((name) =>
    el("span", {}, dot(name, traitColour(name)), name ?? "none"),
  ));

class Chart {
  constructor(points, signal) {
    Object.assign(this, { points, signal, images: new Map(), pointers: new Map(), tiles: [], chosen: -1 });
    this.colours = points.trait_classes?.map(traitColour) ?? points.labels.map((label) => colourOf(label));
    this.extent = [points.x, points.y].map((axis) => Math.max(0.2, 2 * Math.max(...axis) - 1));
    this.tip = el("div.tip", { hidden: "", role: "status" });
    this.canvas = el("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": "Map. Arrow keys move, plus and minus zoom, and Enter searches for the galaxy at the centre.",
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: (event) => this.pointers.delete(event.pointerId),
      onpointerleave: () => this.choose(-1),
      onkeydown: (event) => this.key(event),
      onwheel: (event) => {
        event.preventDefault();
        this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
      },
    });
    const resizing = new ResizeObserver(() => this.redraw());
    resizing.observe(this.canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // Pixels per unit along each axis. The axes mean nothing, so they stretch somewhat to fill the frame.
  get scale() {
    const fitting = this.size.map((side, axis) => (0.9 * side) / this.extent[axis]);
    return fitting.map((scale) => camera.zoom * Math.min(scale, 2 * Math.min(...fitting)));
  }

  places() {
    const [[width, height], [across, down]] = [this.size, this.scale];
    const { x, y } = this.points;
    return x.map((_, n) => [width / 2 + (x[n] - camera.x) * across, height / 2 + (y[n] - camera.y) * down]);
  }

  look(view) {
    const inside = (coordinate) => Math.min(1, Math.max(0, coordinate));
    camera = { zoom: view.zoom, x: inside(view.x), y: inside(view.y) };
    this.choose(-1);
    this.redraw();
  }

  pan(right, down) {
    const scale = this.scale;
    this.look({ zoom: camera.zoom, x: camera.x + right / scale[0], y: camera.y + down / scale[1] });
  }

  // With no pointer to aim by, zoom towards a galaxy, because the centre may be empty.
  step(factor) {
    this.zoom(factor, ...this.places()[this.central()]);
  }

  central() {
    return this.nearest(this.size.map((side) => side / 2), Infinity);
  }

  zoom(factor, x, y) {
    const zoom = Math.min(MAX_ZOOM, Math.max(1, camera.zoom * factor));
    const shift = zoom / camera.zoom - 1;
    camera.zoom = zoom;
    this.pan((x - this.size[0] / 2) * shift, (y - this.size[1] / 2) * shift);
  }

  press(event) {
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    this.travel = this.pointers.size > 1 ? Infinity : 0;
  }

  move({ pointerId, offsetX: x, offsetY: y }) {
    const last = this.pointers.get(pointerId);
    if (!last) return this.choose(this.at(x, y));
    const [, other] = [...this.pointers].find(([id]) => id !== pointerId) ?? [];
    this.pointers.set(pointerId, [x, y]);
    this.travel += apart(last, [x, y]);
    if (other) this.zoom(apart(other, [x, y]) / Math.max(1, apart(other, last)), ...other);
    else this.pan(last[0] - x, last[1] - y);
  }

  release(event) {
    if (this.pointers.delete(event.pointerId) && this.travel < 5 && event.button === 0) {
      this.open(this.at(event.offsetX, event.offsetY));
    }
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const shift = { ArrowLeft: [-40, 0], ArrowRight: [40, 0], ArrowUp: [0, -40], ArrowDown: [0, 40] }[event.key];
    const factor = { "+": 1.6, "=": 1.6, "-": 1 / 1.6 }[event.key];
    if (shift) this.pan(...shift);
    else if (factor) this.step(factor);
    else if (event.key !== "Enter") return;
    event.preventDefault();
    if (event.key === "Enter") this.open(this.central());
    else this.choose(this.central());
  }

  at(x, y) {
    const covers = ([, place]) => Math.max(Math.abs(place[0] - x), Math.abs(place[1] - y)) <= THUMBNAIL / 2;
    return this.tiles.find(covers)?.[0] ?? this.nearest([x, y], 14);
  }

  nearest(target, reach) {
    let best = -1;
    this.places().forEach((place, n) => {
      if (apart(place, target) < reach) [best, reach] = [n, apart(place, target)];
    });
    return best;
  }

  open(n) {
    if (n >= 0) go(searchFor({ id: this.points.ids[n] }));
  }

  choose(n) {
    if (n === this.chosen) return;
    this.chosen = n;
    this.canvas.classList.toggle("pointing", n >= 0);
    this.redraw();
  }

  // The galaxy's picture if it has arrived; otherwise it is asked for.
  image(n) {
    if (!this.images.has(n) && index.families.length) {
      const image = Object.assign(new Image(), { onload: () => this.redraw() });
      this.images.set(n, image);
      api("galaxy", { id: this.points.ids[n] }, { signal: this.signal }).then(
        (galaxy) => (image.src = galaxy.preview),
        () => {}, // it stays a dot
      );
    }
    return this.images.get(n)?.naturalWidth ? this.images.get(n) : null;
  }

  redraw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const [width, height] = this.size;
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const places = this.places();
    const visible = [...places.entries()].filter(([, [x, y]]) => x > 0 && y > 0 && x < width && y < height);
    const radius = Math.min(5, Math.max(1.4, 0.11 * Math.sqrt((width * height * camera.zoom) / places.length)));
    pen.globalAlpha = 0.85;
    for (const [n, place] of visible) {
      pen.fillStyle = this.colours[n];
      pen.beginPath();
      pen.arc(...place, radius, 0, 2 * Math.PI);
      pen.fill();
    }
    pen.globalAlpha = 1;
    this.drawPictures(pen, camera.zoom >= PICTURE_ZOOM ? visible : []);
    this.drawChosen(pen, places[this.chosen], radius);
  }

  drawPictures(pen, visible) {
    const spaced = [];
    const isClear = ([x, y]) => spaced.every(([, [u, v]]) => Math.max(Math.abs(x - u), Math.abs(y - v)) > THUMBNAIL + 6);
    for (const entry of visible) if (isClear(entry[1])) spaced.push(entry);
    this.tiles = spaced.filter(([n]) => this.images.get(n)?.naturalWidth);
    for (const [n, [x, y]] of this.tiles) {
      const square = [x - THUMBNAIL / 2, y - THUMBNAIL / 2, THUMBNAIL, THUMBNAIL];
      pen.drawImage(this.images.get(n), ...square);
      pen.strokeStyle = this.colours[n];
      pen.strokeRect(...square);
    }
    clearTimeout(this.resting); // pictures are fetched only once the view is still
    this.resting = setTimeout(() => spaced.forEach(([n]) => this.image(n)), 120);
  }

  drawChosen(pen, place, radius) {
    this.tip.hidden = !place;
    if (!place) return;
    const [[x, y], [width, height], n] = [place, this.size, this.chosen];
    pen.strokeStyle = "#fff";
    pen.beginPath();
    pen.arc(x, y, radius + 4, 0, 2 * Math.PI);
    pen.stroke();
    const preview = index.families.length ? picture(this.image(n)?.src) : "";
    const { ids, labels, trait_classes: classes } = this.points;
    const kind = classes ? el("span", {}, dot(null, this.colours[n]), `model: ${classes[n] ?? "none"}`) : labelled(labels[n]);
    this.tip.replaceChildren(preview, el("b", {}, ids[n]), kind);
    const left = x + 36 + this.tip.offsetWidth < width ? x + 32 : x - 32 - this.tip.offsetWidth;
    const top = Math.max(4, Math.min(y - 40, height - this.tip.offsetHeight - 4));
    Object.assign(this.tip.style, { left: `${Math.max(4, left)}px`, top: `${top}px` });
  }
}

const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
