// An image with its crop marked. It has the class "loaded" or "broken" once it is known which.
import { element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";

export function picture({ name, time, box }, size) {
  const image = element("img", { alt: name, draggable: false });
  const made = element("div", { className: `picture ${size}` }, image);
  const settle = (outcome) => {
    made.classList.add(outcome);
    made.dispatchEvent(new Event("settled", { bubbles: true }));
  };
  image.onload = () => {
    // A tiny image that fills the screen is harder to read, not easier.
    made.style.setProperty("--tallest", `${Math.max(320, 4 * image.naturalHeight)}px`);
    if (box) made.append(outline(box, image));
    settle("loaded");
  };
  image.onerror = () => {
    made.replaceChildren(element("p", { className: "muted" }, "This image cannot be shown."));
    settle("broken");
  };
  image.src = `image?${new URLSearchParams({ name, size, time: time ?? 0 })}`;
  image.decode().catch(() => {});
  return made;
}

export const isLoaded = (made) => Boolean(made?.classList.contains("loaded"));
export const isBroken = (made) => Boolean(made?.classList.contains("broken"));

// Pictures by frame and size. `keep` forgets the others, and fetches those that are new.
export class Pictures {
  #made = new Map();

  keep(wanted) {
    this.#made = new Map(wanted.map(([frame, size]) => [key(frame, size), this.get(frame, size)]));
  }

  get(frame, size) {
    if (!this.#made.has(key(frame, size))) this.#made.set(key(frame, size), picture(frame, size));
    return this.#made.get(key(frame, size));
  }
}

const key = ({ name, time }, size) => `${size} ${time} ${name}`;

// A viewBox is fitted into its element just as the image is.
function outline([x, y, width, height], { naturalWidth: across, naturalHeight: down }) {
  const [svg, rect] = ["svg", "rect"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", `0 0 ${across} ${down}`);
  const sides = { x: x * across, y: y * down, width: width * across, height: height * down };
  for (const [name, value] of Object.entries(sides)) rect.setAttribute(name, value);
  svg.append(rect);
  return svg;
}
