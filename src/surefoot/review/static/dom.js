// Users' names only ever reach the page as text nodes.
export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A long name may break after an underscore or a slash, and never within a word.
export function wrapped(name) {
  const parts = name.split(/(?<=[_/])/).flatMap((part) => [part, element("wbr")]);
  return element("span", { className: "text", title: name }, ...parts);
}

const drawn = new WeakMap();

// Draws only when the data have changed: redrawing would swallow a click, or close a menu.
export function draw(parent, data, children) {
  const key = JSON.stringify(data);
  if (drawn.get(parent) !== key) parent.replaceChildren(...children(data));
  drawn.set(parent, key);
}

export const say = (text) => ($("last").textContent = text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
