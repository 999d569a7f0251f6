// The classes to choose from: by mouse, by number key or by typing.
import { $, draw, element, wrapped } from "./dom.js";

const MAX_MATCHES = 7;
const freeKeys = [..."1234567890"];
const keys = new Map(); // by class; a key is never given a second meaning
let classes = [];
let matches = [];
let selected = 0;
let choose;

export function onChoice(handler) {
  choose = (label) => {
    stopTyping();
    handler(label);
  };
}

export const isClass = (name) => classes.includes(name);

export function showClasses(names) {
  classes = names;
  const isDigit = (name) => freeKeys.includes(name);
  for (const name of [...names.filter(isDigit), ...names]) {
    if (!keys.has(name) && freeKeys.length) {
      keys.set(name, freeKeys.splice(Math.max(freeKeys.indexOf(name), 0), 1)[0]);
    }
  }
  draw($("choices"), names, () => names.map((name) => choice(name, name, keys.get(name))));
}

// So that the next image can have it too, before the server has replied.
export const addClass = (name) => isClass(name) || showClasses([...classes, name]);

export function passKey(old, renamed) {
  if (keys.has(old) && !keys.has(renamed)) keys.set(renamed, keys.get(old));
}

export function showLikely(likely, otherwise) {
  draw($("likely"), [likely, otherwise], () => {
    if (!likely.length) return [element("p", { className: "muted" }, otherwise)];
    return likely.map(({ label, chance }, rank) => {
      const button = choice(label, label, rank ? null : "Enter", !rank);
      button.append(element("small", {}, chance));
      return button;
    });
  });
}

// By position too, for keyboards whose digits need Shift.
export function keyCommand({ key, code }) {
  const name = classes.find((one) => keys.has(one) && [key, code.replace("Digit", "")].includes(keys.get(one)));
  return name === undefined ? undefined : () => choose(name);
}

export function typingCommand({ key, ctrlKey, metaKey }) {
  if (ctrlKey || metaKey) return undefined;
  return {
    Enter: () => matches.length && choose(matches[selected].label),
    Escape: stopTyping,
    ArrowDown: () => showMatches(selected + 1),
    ArrowUp: () => showMatches(selected - 1),
  }[key];
}

export function stopTyping() {
  $("typed").value = "";
  $("typed").blur();
  findMatches();
}

function choice(label, text, key, first) {
  const button = element("button", { className: "choice", onclick: () => choose(label) }, wrapped(text));
  if (key) button.prepend(element("kbd", {}, key));
  button.classList.toggle("first", Boolean(first));
  return button;
}

const plain = (name) => name.replaceAll("_", " ").trim().replace(/\s+/g, " ").toLowerCase();

function findMatches() {
  const typed = $("typed").value.trim();
  const text = plain(typed);
  const rank = (name) => (plain(name) === text ? -1 : plain(name).indexOf(text));
  const found = classes.filter((name) => text && plain(name).includes(text));
  found.sort((one, other) => rank(one) - rank(other));
  matches = found.slice(0, MAX_MATCHES).map((label) => ({ label, text: label }));
  if (text && !(found.length && rank(found[0]) < 0)) matches.push({ label: typed, text: `New class: ${typed}` });
  showMatches(0);
}

function showMatches(index) {
  selected = (index + matches.length) % matches.length;
  $("typed").ariaExpanded = matches.length > 0;
  $("matches").replaceChildren(
    ...matches.map(({ label, text }, at) => {
      const button = choice(label, text, at === selected ? "Enter" : null, at === selected);
      return Object.assign(button, { role: "option", ariaSelected: at === selected });
    }),
  );
}

$("typed").oninput = () => ($("typed").value ? findMatches() : stopTyping());
