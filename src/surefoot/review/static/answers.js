// Every answer and skip, the newest first. Any one can be changed.
import { send } from "./api.js";
import { $, count, draw, say } from "./dom.js";
import { showLikely } from "./picker.js";
import { Tiles } from "./tiles.js";

const tiles = new Tiles($("answers-tiles"));
let group = "";
let start = 0;
let size = 0;

function accept({ items, total, status }) {
  if (start && start >= total) return turnTo(0);
  const groups = [
    ["All answers", ""],
    [`Skipped (${status.skips})`, "skipped"],
    ...status.classes.map(({ name, answers }) => [`${name} (${answers})`, `class:${name}`]),
  ];
  draw($("answers-group"), groups, () => groups.map(([text, id]) => new Option(text, id, false, id === group)));
  const caption = ({ answer }) => (answer === null ? ["skipped", "corrected"] : [answer, ""]);
  tiles.show(items, [], caption, "There are no such answers yet.");
  $("answers-place").textContent = total ? `${start + 1}–${start + items.length} of ${total.toLocaleString("en")}` : "";
  $("newer").disabled = !start;
  $("older").disabled = start + size >= total;
}

function withSelected(act) {
  if (!tiles.selected.size) return say("Select some images first.");
  act([...tiles.selected]);
  tiles.select([]);
}

const change = (label) =>
  withSelected((names) => {
    send({ do: "change", labels: Object.fromEntries(names.map((name) => [name, label])) });
    say(`Changed ${count(names.length, "answer")} to ${label === null ? "a skip" : `“${label}”`}`);
  });

function turnTo(first) {
  start = Math.max(first, 0);
  send();
}

function reset() {
  size = tiles.fit();
  tiles.show([], [], null, "");
  $("prompt").textContent = "Change an answer";
  showLikely([], "Select an image, and choose its class. Forget makes it a question again.");
}

$("forget").onclick = () =>
  withSelected((names) => {
    send({ do: "forget", names });
    say(`Forgot ${count(names.length, "answer")}`);
  });
$("newer").onclick = () => turnTo(start - size);
$("older").onclick = () => turnTo(start + size);
$("answers-group").onchange = ({ target }) => {
  group = target.value;
  target.blur();
  turnTo(0);
};

export default {
  query: () => ({ group, start, count: size }),
  accept,
  reset,
  choose: change,
  zoom: () => tiles.zoom(),
  keys: { Escape: () => tiles.select([]) },
};
