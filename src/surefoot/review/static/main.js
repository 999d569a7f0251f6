// Chooses the view, and passes keys, choices and replies to it.
import answers from "./answers.js";
import { connect, send } from "./api.js";
import ask from "./ask.js";
import classes from "./classes.js";
import { $, say } from "./dom.js";
import grid from "./grid.js";
import { keyCommand, onChoice, showClasses, stopTyping, typingCommand } from "./picker.js";
import { showStatus } from "./status.js";

const VIEWS = { ask, grid, answers, classes, results: {} };
let name;
let view;

function open() {
  const wanted = location.hash.slice(1);
  view?.reset?.();
  name = Object.hasOwn(VIEWS, wanted) ? wanted : "ask";
  view = VIEWS[name];
  for (const part of document.querySelectorAll("[data-views]")) part.hidden = !part.dataset.views.split(" ").includes(name);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  stopTyping();
  view.reset?.();
  send();
}

function accept(reply, current) {
  showStatus(reply.status);
  if ("undone" in reply) say(reply.undone ? `Took back ${reply.undone}` : "There is nothing to undo.");
  if (!current) return;
  showClasses(reply.status.classes.map((one) => one.name));
  if (!reply.status.classes.length && name !== "classes") location.hash = "#classes";
  else view.accept?.(reply);
}

function undo() {
  stopTyping();
  view.reset?.();
  send({ do: "undo" });
}

const refit = () => send({ do: "refit" });
const skip = () => view.choose(null);

function command(event) {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if ($("closer").open) return key === " " ? () => $("closer").close() : undefined;
  if (target === $("typed")) return typingCommand(event);
  if (target.matches("input:not([type=checkbox]), textarea, select") || altKey) return undefined;
  if (ctrlKey || metaKey) return { Enter: refit, z: undo }[key];
  if (!view.choose || (target.matches("button, a, input") && (key === "Enter" || key === " "))) return undefined;
  const shared = { ArrowLeft: undo, ArrowRight: skip, " ": view.zoom, "/": () => $("typed").focus() };
  const run = keyCommand(event) ?? view.keys[key] ?? shared[key];
  if (!run && /^\p{L}$/u.test(key)) $("typed").focus();
  return run;
}

document.addEventListener("keydown", (event) => {
  const run = !event.isComposing && command(event);
  if (!run) return;
  event.preventDefault();
  if (!event.repeat) run(); // a key that is held down must not label images unseen
});
document.addEventListener(
  "click",
  (event) => {
    const control = event.target.closest("button, nav a, [type=checkbox]");
    if (event.detail) control?.blur(); // or it would take the next Enter for itself
    // The second half of a double click would fall on the next image.
    if (event.detail > 1 && control?.matches(".choice, #confirm, #skip")) event.stopPropagation();
  },
  { capture: true },
);
window.addEventListener("hashchange", open);
for (const button of document.querySelectorAll(".undo")) button.onclick = undo;
$("skip").onclick = skip;
$("zoom").onclick = () => view.zoom();
$("refit").onclick = refit;
onChoice((label) => view.choose(label));
connect({
  query: () => String(new URLSearchParams({ view: name, ...view.query?.() })),
  accept,
  reset: () => view.reset?.(),
});
open();
