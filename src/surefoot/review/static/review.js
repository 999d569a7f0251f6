// The next image appears at once, while answers go to the server one by one behind it.
// Users' names only ever reach the page as text nodes.
const $ = (id) => document.getElementById(id);
const KEYS = "1234567890";
const PRELOADED = 4; // leaves the browser a connection for answers
const GONE =
  "Surefoot is not running. Start “surefoot review” again, and open the address that it prints.";

let mode = location.hash === "#audit" ? "audit" : "label";
let state = { classes: [], refit: {} };
let queue = [];
let pictures = new Map();
let matches = [];
let selected = 0;
let requests = Promise.resolve();
let waiting = 0;
let failures = 0;
let poll;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// With `restart`, the server's queue replaces the image on show.
function send(action, body, { restart = false } = {}) {
  const [address, failuresBefore] = [`${action}?mode=${mode}`, failures];
  if (restart) queue = [];
  waiting += 1;
  requests = requests.then(async () => {
    // Answers made after one that failed are dropped, and their images are shown again.
    const reply = failures === failuresBefore ? await ask(address, body) : null;
    waiting -= 1;
    if (reply?.error) await fail(reply.error, action);
    else if (reply) accept(reply);
  });
}

async function ask(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    return await (await fetch(address, body && { ...post, body: JSON.stringify(body) })).json();
  } catch {
    return { error: GONE };
  }
}

async function fail(error, action) {
  failures += 1;
  queue = [];
  $("problem").textContent = action === "answer" ? `That answer was not saved. ${error}` : error;
  $("problem").hidden = false;
  $("last").textContent = "";
  const reply = await ask(`state?mode=${mode}`);
  if (reply.error) showImage("Your earlier answers are saved. Reload this page to try again.");
  else accept(reply);
}

function accept(reply) {
  state = reply;
  if (reply.undone) $("last").textContent = `Took back the answer for ${reply.undone}`;
  if (!waiting) {
    // The image on show never changes by itself, as it would when a refit ends.
    const name = queue[0]?.name;
    const shown = name && (reply.queue.find((item) => item.name === name) ?? queue[0]);
    const others = reply.queue.filter((item) => item.name !== name);
    queue = shown ? [shown, ...others] : others;
    showImage();
  }
  showProgress();
  clearTimeout(poll);
  if (reply.refit.running) poll = setTimeout(() => send("state"), 300);
}

function answer(label) {
  if (!queue.length) return;
  const { name } = queue.shift();
  $("problem").hidden = true;
  $("last").textContent = label === null ? `Skipped ${name}` : `Last answer: ${label}`;
  if (label !== null && !state.classes.includes(label)) state.classes.push(label);
  send("answer", { name, label });
  stopTyping();
  showImage();
}

function picture(name) {
  const made = Object.assign(new Image(), { alt: name, onclick: zoom });
  // A tiny image that fills the screen is harder to read, not easier.
  made.onload = () => made.style.setProperty("--tallest", `${Math.max(260, 4 * made.naturalHeight)}px`);
  made.onerror = () => {
    pictures.set(name, element("p", "muted", "This image cannot be shown. Press → to skip it."));
    showImage();
  };
  made.src = `image?name=${encodeURIComponent(name)}`;
  made.decode().catch(() => {});
  return made;
}

function showImage(excuse) {
  const near = queue.slice(0, 1 + PRELOADED);
  pictures = new Map(near.map(({ name }) => [name, pictures.get(name) ?? picture(name)]));
  const item = queue[0];
  const end = mode === "audit" ? "The audit is complete." : "Every image has an answer.";
  const content = item ? pictures.get(item.name) : element("p", "", excuse ?? (waiting ? "" : end));
  if ($("stage").firstChild !== content) $("stage").replaceChildren(content);
  $("name").textContent = item?.name ?? "";
  $("question").hidden = $("skip").disabled = $("zoom").disabled = !item;
  const shown = JSON.stringify(item ?? null);
  if ($("choices").dataset.shown === shown) return; // redrawing would swallow a click
  $("choices").dataset.shown = shown;
  $("choices").replaceChildren(
    ...keyed(item).map(([key, { label, chance }]) =>
      choice(label, label, label === item.guess, key, chance),
    ),
  );
}

// Classes that are themselves digits take their own keys.
function keyed(item) {
  const choices = item?.choices ?? [];
  const digits = choices.map(({ label }) => label).filter((label) => /^\d$/.test(label));
  const free = [...KEYS].filter((key) => !digits.includes(key));
  return choices.map((one) => [digits.includes(one.label) ? one.label : free.shift(), one]);
}

function choice(label, text, first, key, remark) {
  const button = element("button", first ? "choice first" : "choice");
  if (key) button.append(element("kbd", "", key));
  button.append(element("span", "text", text));
  if (first) button.append(element("kbd", "enter", "Enter"));
  if (remark) button.append(element("small", "", remark));
  button.onclick = () => answer(label);
  return button;
}

function showProgress() {
  const { accuracy, refit, labelled, audited } = state;
  const measured = mode === "audit" && audited > 0;
  $("saved").textContent = `${labelled.toLocaleString("en")} answer${labelled === 1 ? "" : "s"} saved`;
  $("accuracy").textContent = `${accuracy.text} right`;
  $("span").textContent = `likely ${accuracy.span}`;
  $("interval").style.left = `${100 * accuracy.low}%`;
  $("interval").style.right = `${100 - 100 * accuracy.high}%`;
  $("point").style.left = `${100 * accuracy.value}%`;
  $("basis").textContent = measured
    ? `Measured on ${audited} of up to ${state.audit_size} sampled images.`
    : "An estimate. An audit measures it.";
  $("undo").disabled = !state.can_undo;
  $("refit").disabled = refit.running || !labelled;
  $("refit-status").textContent = refit.message ||
    "Learns from your answers, and labels every image again.";
  $("refit-status").classList.toggle("failed", Boolean(refit.failed));
}

function setMode(chosen) {
  mode = chosen;
  history.replaceState(null, "", `#${mode}`);
  $("label-mode").ariaPressed = mode === "label";
  $("audit-mode").ariaPressed = mode === "audit";
  $("hint").textContent =
    mode === "audit"
      ? "A fair sample. The guess is hidden, so that it cannot sway you."
      : "Enter confirms. A number corrects.";
  send("state", undefined, { restart: true });
}

const plain = (name) => name.replaceAll("_", " ").trim().replace(/\s+/g, " ").toLowerCase();

function findMatches() {
  const typed = $("typed").value.trim();
  const text = plain(typed);
  const rank = (name) => (plain(name) === text ? -1 : plain(name).indexOf(text));
  const found = state.classes.filter((name) => text && plain(name).includes(text));
  found.sort((one, other) => rank(one) - rank(other));
  matches = found.slice(0, 7).map((name) => [name, name]);
  if (text && !(found.length && rank(found[0]) < 0)) matches.push([typed, `New class: ${typed}`]);
  showMatches(0);
}

function showMatches(index) {
  selected = (index + matches.length) % matches.length;
  $("typed").ariaExpanded = matches.length > 0;
  $("matches").replaceChildren(
    ...matches.map(([label, text], at) =>
      Object.assign(choice(label, text, at === selected), {
        role: "option",
        ariaSelected: at === selected,
      }),
    ),
  );
}

function stopTyping() {
  $("typed").value = "";
  $("typed").blur();
  findMatches();
}

function zoom() {
  const shown = $("stage").querySelector("img");
  if (!shown) return;
  shown.classList.toggle("zoomed");
  const centre = () => {
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = $("stage");
    $("stage").scrollTo((scrollWidth - clientWidth) / 2, (scrollHeight - clientHeight) / 2);
  };
  if (!shown.src.endsWith("&zoom")) Object.assign(shown, { onload: centre, src: `${shown.src}&zoom` });
  centre();
}

function undo() {
  $("problem").hidden = true;
  send("undo", {}, { restart: true });
}

function refit() {
  $("problem").hidden = true;
  send("refit", {});
}

function typingCommand(key) {
  return {
    Enter: () => matches.length && answer(matches[selected][0]),
    Escape: stopTyping,
    ArrowDown: () => showMatches(selected + 1),
    ArrowUp: () => showMatches(selected - 1),
  }[key];
}

function command({ key, code, target, ctrlKey, metaKey, altKey }) {
  if (target === $("typed")) return typingCommand(key);
  if (ctrlKey || metaKey) return { Enter: refit, z: undo }[key];
  if (altKey || (target.matches("button") && (key === "Enter" || key === " "))) return null;
  // By position too, for keyboards whose digits need Shift.
  const picked = keyed(queue[0]).find(([own]) => own === key || `Digit${own}` === code);
  if (picked) return () => answer(picked[1].label);
  return {
    Enter: () => queue[0]?.guess && answer(queue[0].guess),
    ArrowLeft: undo,
    ArrowRight: () => answer(null),
    " ": zoom,
    "/": () => $("typed").focus(),
  }[key];
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const run = command(event);
  if (run) {
    event.preventDefault();
    if (!event.repeat) run(); // a key that is held down must not label images unseen
  } else if (/^\p{L}$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
    $("typed").focus();
  }
});
// A button that kept the focus would take the next Enter for itself.
document.addEventListener("click", (event) => event.target.closest("button")?.blur());
window.addEventListener("beforeunload", (event) => waiting && event.preventDefault());
$("typed").oninput = () => ($("typed").value ? findMatches() : stopTyping());
$("label-mode").onclick = () => setMode("label");
$("audit-mode").onclick = () => setMode("audit");
$("undo").onclick = undo;
$("skip").onclick = () => answer(null);
$("zoom").onclick = zoom;
$("refit").onclick = refit;
setMode(mode);
