// A galaxy's picture: the stored preview at once, and the original cutout where it can still be read.

import { button, el } from "./dom.js";
import { request } from "./server.js";
import { index } from "./state.js";

const KEPT_PICTURES = 300;
const fetched = new Map();
export const look = { zoom: 0, stretch: 0, overlay: false }; // shared by the viewers; zoom is in doublings

// It resolves to an address, or to null if there is no original.
export function original(id, { zoom = 0, stretch = 0, overlay = false } = {}) {
  const values = { id, zoom: 2 ** zoom, stretch, overlay };
  const key = JSON.stringify(values);
  if (!fetched.has(key)) {
    const forget = () => fetched.delete(key) && null;
    fetched.set(key, request("picture", values).then((reply) => reply.blob()).then(URL.createObjectURL, forget));
  }
  if (fetched.size > KEPT_PICTURES) forgetPictures(1);
  return fetched.get(key);
}

export function forgetPictures(count = Infinity) {
  for (const [key, address] of [...fetched].slice(0, count)) {
    fetched.delete(key);
    address.then((one) => one && URL.revokeObjectURL(one));
  }
}

const inSight = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    inSight.unobserve(target);
    original(target.dataset.of).then((address) => address && (target.src = address));
  }
});

export function picture(preview, id) {
  if (!preview) return el("span.picture.absent", {}, "no picture");
  const image = el("img.picture", { src: preview, alt: "", draggable: "false", "data-of": id });
  if (id !== undefined) inSight.observe(image);
  return image;
}

// Large pictures under one set of controls. Each of `galaxies` has a `preview`, and an `id` if it is indexed.
export function viewer(galaxies, captions = []) {
  const images = galaxies.map(({ preview }) => picture(preview));
  const remark = el("p.hint", { hidden: "" }, "The original image cannot be read, so this is the stored preview.");
  const show = () =>
    galaxies.forEach(async ({ id, preview }, place) => {
      if (id === undefined || !preview) return;
      const asked = JSON.stringify(look);
      const address = await original(id, look);
      if (!address) remark.hidden = false;
      else if (asked === JSON.stringify(look)) images[place].src = address;
    });
  const slider = (name, text, min, max) =>
    el("label", {}, text, el("input", {
      type: "range", min, max, step: 0.25, value: look[name],
      oninput: ({ target }) => {
        look[name] = Number(target.value);
        show();
      },
    }));
  const toggle = ({ target }) => {
    target.ariaPressed = look.overlay = !look.overlay;
    show();
  };
  const overlay = button("Overlay", toggle, {
    "aria-pressed": look.overlay,
    "data-key": "o",
    title: "Blue: the half-light (thick) and Petrosian ellipses. Orange: masked. (key o)",
  });
  show();
  return el(
    "div.viewer",
    {},
    el("div.figures", {}, images.map((image, place) => el("figure", {}, image, el("figcaption", {}, captions[place])))),
    index.families.length > 0 && el("div.controls", {}, slider("zoom", "Zoom", -3, 2), slider("stretch", "Stretch", -1, 2), overlay),
    remark,
  );
}
