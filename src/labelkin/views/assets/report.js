// The report's list of flagged labels: search, filters, and a page of rows at a time.
"use strict";

const PAGE = 25;
const { suspects, unlisted } = JSON.parse(document.getElementById("cases").textContent);
const [search, kind, label, list, more, tally] =
  ["search", "kind", "label", "list", "more", "tally"].map((id) => document.getElementById(id));
const controls = [search, kind, label];
let matches = [];

for (const item of suspects) {
  const { links, attributes, votes } = item.kin;
  item.words = [
    item.id, item.label, item.suggested, item.reason, item.passage ?? [], item.content.map((pair) => pair[1]),
    attributes.map((one) => one.name), votes.map((vote) => vote.who), links.map((link) => link.id),
  ].flat(2).join("\n").toLowerCase();
}
const flagged = [...suspects.map((item) => [item.kind, item.mistake ?? item.label, 1]), ...unlisted];
const passes = (itsKind, itsLabel) => (!kind.value || itsKind === kind.value) && (!label.value || itsLabel === label.value);

function offer(select, at) {
  const sizes = new Map();
  for (const row of flagged) sizes.set(row[at], (sizes.get(row[at]) ?? 0) + row[2]);
  select.append(...[...sizes.keys()].sort().map((value) => el("option", { value }, `\u2068${value}\u2069 (${number(sizes.get(value))})`)));
}

function row(item) {
  const details = el("details", { class: "suspect" }, el("summary", {},
    el("span", { class: "soft", title: "Score: higher is more suspect" }, item.score.toFixed(2)),
    el("span", { class: "id" }, bdi(item.id)),
    change(item),
    el("span", { class: "why small soft" }, reasonView(item)),
    kindTag(item.kind)));
  details.addEventListener("toggle", () => details.append(caseView(item)), { once: true });
  return details;
}

function extend() {
  const shown = list.children.length;
  list.append(...matches.slice(shown, shown + Math.max(PAGE, shown)).map(row));
  more.hidden = list.children.length >= matches.length;
  const left = unlisted.filter((one) => passes(...one)).reduce((sum, one) => sum + one[2], 0);
  tally.textContent = (matches.length ? `Showing ${number(list.children.length)} of ${number(matches.length)}.` : "Nothing here matches.") +
    (left ? ` Another ${number(left)} are only in the findings (--out)${search.value ? ", and were not searched" : ""}.` : "");
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  matches = suspects.filter((item) => passes(item.kind, item.mistake ?? item.label) && words.every((word) => item.words.includes(word)));
  list.replaceChildren();
  extend();
}

offer(kind, 0);
offer(label, 1);
// The filters are kept with the page's place in the history, so that Back restores them and the list together.
history.state?.filters?.forEach((value, at) => { controls[at].value = value; });
for (const control of controls) control.addEventListener("input", filter);
for (const control of controls) control.addEventListener("input", () => history.replaceState({ filters: controls.map((one) => one.value) }, ""));
more.addEventListener("click", extend);
filter();
