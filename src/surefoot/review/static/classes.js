// Naming, renaming and merging classes. It is also the first screen for a bare folder.
import { send } from "./api.js";
import { $, count, draw, element, say } from "./dom.js";
import { passKey } from "./picker.js";

let starting = false;

function accept({ status: { classes } }) {
  starting = !classes.length;
  $("classes-title").textContent = starting ? "What is in these images?" : "Classes";
  $("classes-hint").textContent = starting
    ? "Name at least two classes in plain words, with commas or on separate lines. You can add more as you meet them."
    : "Edit a name to rename its class. Give it another class's name to merge the two.";
  $("add").textContent = starting ? "Start labelling" : "Add classes";
  draw($("class-rows"), classes, () => classes.map((one) => row(one, classes)));
}

function row({ name, answers }, classes) {
  const input = element("input", { value: name, maxLength: 100, ariaLabel: `Name of ${name}` });
  const button = element("button", { disabled: true }, "Rename");
  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const merges = classes.some((other) => other.name !== name && other.name.toLowerCase() === typed);
    Object.assign(button, { disabled: input.value === name, textContent: merges ? "Merge" : "Rename" });
  };
  const onsubmit = async (event) => {
    event.preventDefault();
    const renamed = input.value.trim();
    passKey(name, renamed);
    if (await send({ do: "rename", old: name, new: renamed })) say(`“${name}” is now “${renamed}”`);
  };
  return element("form", { onsubmit }, input, element("span", { className: "muted" }, count(answers, "answer")), button);
}

$("naming").onsubmit = async (event) => {
  event.preventDefault();
  const wasStarting = starting;
  if (!(await send({ do: "classes", names: $("names").value }))) return;
  $("names").value = "";
  if (wasStarting && !starting) location.hash = "#ask";
};

export default { accept };
