// The report's list of suspects: search, filters, and a page of rows at a time.
"use strict";

const PAGE = 15;
const suspects = JSON.parse(document.getElementById("cases").textContent);
const [search, kind, label, list, more, tally] =
  ["search", "kind", "label", "list", "more", "tally"].map((id) => document.getElementById(id));
let matches = [];

for (const item of suspects) {
  item.words = [item.id, item.label, item.suggested, item.reason, ...item.content.map((pair) => pair[1])].join("\n").toLowerCase();
}
const distinct = (key) => [...new Set(suspects.map((item) => item[key]))];
kind.append(...distinct("kind").map((value) => el("option", { value }, KINDS[value])));
label.append(...distinct("label").sort().map((value) => el("option", { value }, clip(value, 40))));

function row(item) {
  const details = el("details", { class: "suspect" }, el("summary", {},
    el("span", { class: "soft", title: "Score: higher is more suspect" }, item.score.toFixed(2)),
    el("bdi", { class: "id" }, clip(item.id, 60)),
    change(item),
    el("span", { class: "why small soft" }, item.reason || "not flagged, but no class is a clear fit"),
    el("span", { class: `tag ${item.kind}` }, KINDS[item.kind])));
  details.addEventListener("toggle", () => details.append(caseView(item)), { once: true });
  return details;
}

function extend() {
  list.append(...matches.slice(list.children.length, list.children.length + PAGE).map(row));
  more.hidden = list.children.length >= matches.length;
  tally.textContent = matches.length ? `Showing ${list.children.length} of ${matches.length}.` : "Nothing matches.";
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  matches = suspects.filter((item) =>
    (!kind.value || item.kind === kind.value) &&
    (!label.value || item.label === label.value) &&
    words.every((word) => item.words.includes(word)));
  list.replaceChildren();
  extend();
}

for (const control of [search, kind, label]) control.addEventListener("input", filter);
more.addEventListener("click", extend);
filter();
