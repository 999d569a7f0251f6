// A screenful of one class, camera or flag: correct the odd ones, and confirm them all.
import { send } from "./api.js";
import { $, count, draw, element, say } from "./dom.js";
import { isClass, showLikely } from "./picker.js";
import { isBroken, isLoaded } from "./pictures.js";
import { Tiles } from "./tiles.js";

const HEADINGS = { unknown: "Like no class", check: "Under the target", class: "Classes", camera: "Cameras" };
const tiles = new Tiles($("grid-tiles"));
const corrections = new Map();
let group = "";
let size = 0;
let shown = [];
let coming = [];
let ending = "";

// Null skips it, so that nothing is confirmed unseen.
function labelOf(item) {
  if (isBroken(tiles.pictureOf(item))) return null;
  if (corrections.has(item.name)) return corrections.get(item.name);
  return item.likely.find(({ label }) => isClass(label))?.label ?? null;
}

const isReady = () => shown.length && shown.map(tiles.pictureOf).every((one) => isLoaded(one) || isBroken(one));

function accept({ groups, items, group: chosen }) {
  group = chosen;
  if (!shown.length) shown = items.slice(0, size);
  coming = items.filter(({ name }) => !shown.some((item) => item.name === name));
  ending = groups.length ? "This group is done. Choose another above." : "No images are left to show.";
  if (document.activeElement !== $("grid-group")) draw($("grid-group"), [groups, group], () => menu(groups));
  show();
}

function menu(groups) {
  const option = ({ id, name, count: left }) => new Option(`${name} (${left.toLocaleString("en")})`, id, false, id === group);
  const sections = Object.entries(HEADINGS).map(([kind, label]) =>
    element("optgroup", { label }, ...groups.filter((one) => one.kind === kind).map(option)),
  );
  const done = groups.some(({ id }) => id === group) ? [] : [new Option("Done", group, false, true)];
  return [...done, ...sections.filter((section) => section.children.length)];
}

function show() {
  const caption = (item) => [labelOf(item) ?? "skip", corrections.has(item.name) ? "corrected" : ""];
  tiles.show(shown, coming.slice(0, size), caption, ending);
  $("confirm").replaceChildren(`Confirm ${shown.length} `, element("kbd", {}, "Enter"));
  $("confirm").disabled = !isReady();
  $("prompt").textContent = "Are these right?";
  showLikely([], "Select any that are wrong, and choose their class. Then confirm the screenful.");
}

function correct(label) {
  if (!tiles.selected.size) return say("Select some images first.");
  for (const name of tiles.selected) corrections.set(name, label);
  tiles.select([]);
  show();
}

function confirm() {
  if (!isReady()) return;
  if (tiles.selected.size) return say("Choose a class for the selected images, or press Esc.");
  send({ do: "confirm", labels: Object.fromEntries(shown.map((item) => [item.name, labelOf(item)])) });
  say(`Confirmed ${count(shown.length, "image")}`);
  corrections.clear();
  [shown, ending] = [coming.splice(0, size), ""];
  show();
}

function reset() {
  corrections.clear();
  [shown, coming, ending, size] = [[], [], "", tiles.fit()];
  show();
}

$("grid-tiles").addEventListener("settled", show);
$("confirm").onclick = confirm;
$("select-all").onclick = () => tiles.select(shown.map(({ name }) => name));
$("grid-group").onchange = ({ target }) => {
  group = target.value;
  target.blur();
  reset();
  send();
};

export default {
  query: () => ({ group, count: 3 * size }),
  accept,
  reset,
  choose: correct,
  zoom: () => tiles.zoom(),
  keys: { Enter: confirm, Escape: () => tiles.select([]) },
};
