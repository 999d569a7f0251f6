// The page moves on at once, while its actions go to the server one by one behind it.
import { $, say } from "./dom.js";

const GONE = "Surefoot is not running. Start “surefoot review” again, and open the address that it prints.";
const POLL_MILLISECONDS = 700;

let page;
let requests = Promise.resolve();
let unsaved = 0;
let failures = 0;
let poll;

// `query()` says what is on show. `accept(reply, current)` gets each reply, which is current if it
// knows of every action. `reset()` drops what the page had assumed.
export function connect(handlers) {
  page = handlers;
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

// Resolves to whether the action was saved. Without one, it refreshes the page.
export function send(action) {
  const failuresBefore = failures;
  if (action) {
    unsaved += 1;
    $("problem").hidden = true;
  }
  // Actions after one that failed are dropped, and their images are shown again.
  requests = requests.then(() => exchange(failures === failuresBefore ? action : undefined, action));
  return requests;
}

async function exchange(action, queued) {
  clearTimeout(poll);
  const query = page.query();
  const reply = await ask(`state?${query}`, action);
  if (queued) unsaved -= 1;
  clearTimeout(poll);
  poll = setTimeout(send, reply.error && action ? 0 : POLL_MILLISECONDS);
  if (reply.error) fail(reply.error, action);
  else page.accept(reply, !unsaved && query === page.query());
  return Boolean(action && !reply.error);
}

async function ask(address, action) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  try {
    const response = await fetch(address, action && { ...post, body: JSON.stringify(action) });
    if (response.status < 500) return await response.json();
    return { error: "Surefoot met an error, which its terminal shows." };
  } catch {
    return { error: GONE };
  }
}

function fail(error, action) {
  if (action) {
    failures += 1;
    say("");
    page.reset();
  }
  if (action || $("problem").hidden) $("problem").textContent = action ? `That was not saved. ${error}` : error;
  $("problem").hidden = false;
}
