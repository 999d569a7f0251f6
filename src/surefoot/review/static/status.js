// What every view shows: the count, the accuracy, and the state of the results.
import { $, draw, element } from "./dom.js";

const FILES = {
  "predictions.csv": "a label for every image",
  "report.html": "the accuracy, classes and confusions",
  "labels.csv": "your answers",
  "examples.csv": "all that the classifier learned from, for “surefoot fit”",
};
const EXPORTS = { records: "independent detections, as camtrapR lists them", megadetector: "for Timelapse and the like" };

export function showStatus(status) {
  $("saved").textContent = status.saved;
  $("activity").textContent = status.activity;
  $("notes").textContent = status.notes.join(" ");
  $("notes").hidden = !status.notes.length;
  for (const button of document.querySelectorAll(".undo")) {
    Object.assign(button, { disabled: !status.undo, title: status.undo ? `Take back ${status.undo}` : "" });
  }
  showAccuracy(status);
  showResults(status);
}

function showAccuracy({ accuracy, targets, activity }) {
  $("figure").hidden = !accuracy;
  $("basis").textContent = accuracy ? accuracy.basis : activity;
  if (!accuracy) return;
  const unchecked = accuracy.cause === "unchecked";
  $("accuracy").textContent = unchecked ? "Not checked yet" : `${accuracy.text} right`;
  $("span").textContent = `${unchecked ? "anywhere from" : "likely"} ${accuracy.span}`;
  $("interval").style.left = `${100 * accuracy.low}%`;
  $("interval").style.right = `${100 - 100 * accuracy.high}%`;
  $("point").style.left = `${100 * accuracy.value}%`;
  $("point").hidden = unchecked;
  draw($("targets"), targets, () =>
    targets.map(({ text, reached }) =>
      element("span", { className: reached ? "target reached" : "target" }, `${text}: ${reached ? "reached" : "not yet"}`),
    ),
  );
}

function showResults({ table, missed, behind, can_refit: canRefit, activity, files, exports }) {
  $("table").textContent = table ? `The newest table is ${table}` : "";
  $("missed").textContent = missed
    ? `Of all that is not background, ${missed.text} is taken for it (likely ${missed.span}).`
    : "";
  $("behind").textContent = activity || behind || "The table is up to date with your answers.";
  $("results-link").classList.toggle("behind", Boolean(behind));
  $("results-link").title = behind;
  $("refit").disabled = !canRefit;
  const link = (href, name, purpose) =>
    element("li", {}, element("a", { href, target: "_blank" }, name), element("span", { className: "muted" }, ` ${purpose}`));
  draw($("files"), [files, exports], () => [
    ...Object.keys(FILES).filter((name) => files.includes(name)).map((name) => link(`file/${name}`, name, FILES[name])),
    ...exports.map((format) => link(`export/${format}`, `Export ${format}`, EXPORTS[format])),
  ]);
}
