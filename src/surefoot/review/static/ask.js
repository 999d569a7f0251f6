// One question at a time.
import { send } from "./api.js";
import { $, count, draw, element, say } from "./dom.js";
import { addClass, isClass, showLikely, stopTyping } from "./picker.js";
import { Pictures, isLoaded, picture } from "./pictures.js";

const PRELOADED = 3; // leaves the browser a connection for answers
const FRAME_MILLISECONDS = 350;
const pictures = new Pictures();
let queue = [];
let ending = "";
let frame = null; // of the burst, if not its key frame
let player = null;

const frameOf = (item, index = null) => item.frames[index ?? item.shown];
const likely = () => queue[0]?.likely.filter(({ label }) => isClass(label)) ?? [];

function accept(reply) {
  // The image on show never changes by itself, and the next one is already loaded.
  const kept = reply.again ? [reply.again] : queue.slice(0, 2);
  const others = reply.items.filter(({ name }) => !kept.some((item) => item.name === name));
  queue = [...kept, ...others];
  const { skips } = reply.status;
  if (!reply.ready) ending = "The next questions are being prepared.";
  else if (skips) ending = `No questions are left, but you skipped ${count(skips, "image")}. They are under Answers.`;
  else ending = "No questions are left. The table is under Results.";
  show();
}

function show() {
  const item = queue[0];
  const near = queue.slice(0, 1 + PRELOADED).map((one) => [frameOf(one), "screen"]);
  const strips = queue.slice(0, 2).flatMap(({ frames }) => (frames.length > 1 ? frames : []));
  const played = frame === null ? [] : item.frames.map((one) => [one, "screen"]);
  pictures.keep([...near, ...strips.map((one) => [one, "small"]), ...played]);
  draw($("stage"), item ? frameOf(item, frame) : ending, () => [
    item ? pictures.get(frameOf(item, frame), "screen") : element("p", {}, ending),
  ]);
  const frames = item?.frames.length > 1 ? item.frames : [];
  draw($("strip"), frames, () =>
    frames.map((one, at) => element("button", { onclick: () => turnTo(at) }, pictures.get(one, "small"))),
  );
  [...$("strip").children].forEach((button, at) => (button.ariaPressed = at === (frame ?? item.shown)));
  $("name").textContent = item?.name ?? "";
  $("play").hidden = !frames.length;
  $("prompt").textContent = item?.size > 1 ? `What is in this burst of ${item.size}?` : "What is this?";
  showLikely(likely(), item?.drawn ? "Drawn at random, to measure. The guess is hidden, so that it cannot sway you." : "");
}

function answer(label) {
  const unseen = label !== null && !isLoaded($("stage").firstChild);
  if (!queue.length || unseen) return;
  const { name } = queue.shift();
  if (label !== null) addClass(label);
  say(label === null ? `Skipped ${name}` : `“${label}” for ${name}`);
  send({ do: "answer", labels: { [name]: label } });
  stopTyping();
  turnTo(null);
}

function turnTo(index) {
  clearInterval(player);
  [player, frame] = [null, index];
  $("play").textContent = "Play";
  show();
}

const stepped = (by) => ((frame ?? queue[0].shown) + by + queue[0].frames.length) % queue[0].frames.length;

function play() {
  if (player) return turnTo(null);
  $("play").textContent = "Stop";
  player = setInterval(() => {
    frame = stepped(1);
    show();
  }, FRAME_MILLISECONDS);
}

function zoom() {
  if (!queue.length) return;
  const stage = $("stage");
  const shown = frameOf(queue[0], frame);
  if (stage.querySelector(".zoom")) return stage.replaceChildren(pictures.get(shown, "screen"));
  stage.replaceChildren(picture(shown, "zoom"));
  const [x, y, width, height] = shown.box ?? [0, 0, 1, 1];
  stage.firstChild.addEventListener("settled", () => {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = stage;
    stage.scrollTo((x + width / 2) * scrollWidth - clientWidth / 2, (y + height / 2) * scrollHeight - clientHeight / 2);
  });
}

function reset() {
  [queue, ending] = [[], ""];
  turnTo(null);
}

$("stage").onclick = zoom;
$("play").onclick = play;
$("audit").checked = location.hash === "#audit";
$("audit").onchange = () => {
  history.replaceState(null, "", $("audit").checked ? "#audit" : "#ask");
  reset();
  send();
};

export default {
  query: () => ($("audit").checked ? { audit: "" } : {}),
  accept,
  reset,
  choose: answer,
  zoom,
  keys: {
    Enter: () => likely().length && answer(likely()[0].label),
    ArrowUp: () => queue.length && turnTo(stepped(-1)),
    ArrowDown: () => queue.length && turnTo(stepped(1)),
  },
};
