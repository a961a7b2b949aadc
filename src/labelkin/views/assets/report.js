// The report's list of flagged labels: search, filters, and a page of rows at a time.
"use strict";

const PAGE = 25;
const { suspects, unlisted, excerpts } = JSON.parse(document.getElementById("cases").textContent);
const [search, list, more, tally] = ["search", "list", "more", "tally"].map((id) => document.getElementById(id));
const filters = [...document.querySelectorAll(".filters select")];
const controls = [search, ...filters];
let matches = [];

// The search ignores case, accents, quotation marks and spacing, which keyboards and phones all change.
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}"'`‘’‚“”„«»]/gu, "").replace(/\s+/g, " ").trim();

for (const item of suspects) {
  const { links, attributes, votes } = item.kin;
  for (const count of item.counts) count.rows = count.rows.map((side) => side.map((at) => excerpts[at]));
  item.ids = [item.id, ...(item.word_ids ?? [])].map(fold);
  item.words = [
    item.ids, item.label, item.suggested, item.reason, item.passage?.join(" ") ?? [], item.sentence ?? [], item.content.map((pair) => pair[1]),
    attributes.map((one) => one.name), votes.map((vote) => vote.who), links.map((link) => link.id),
  ].flat(2).map(fold).join("\n");
}
const passes = (facets) => filters.every((select, at) => !select.value || facets[at].includes(select.value));

function offer(select, at) {
  const sizes = new Map();
  for (const [facets, size] of [...suspects.map((item) => [item.facets, 1]), ...unlisted]) {
    for (const value of facets[at]) sizes.set(value, (sizes.get(value) ?? 0) + size);
  }
  select.append(...[...sizes.keys()].sort().map((value) => el("option", { value }, `\u2068${value}\u2069 (${number(sizes.get(value))})`)));
}

function row(item) {
  const details = el("details", { class: "suspect" }, el("summary", {},
    el("span", { class: "soft", title: "Score: higher is more suspect" }, item.score.toFixed(2)),
    el("span", { class: "id" }, item.image && el("img", { src: item.image, alt: "", class: "thumbnail" }), bdi(item.id)),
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
  const left = unlisted.filter(([facets]) => passes(facets)).reduce((sum, [, size]) => sum + size, 0);
  tally.textContent = (matches.length ? `Showing ${number(list.children.length)} of ${number(matches.length)}.` : "No flagged label matches.") +
    (left ? ` Another ${number(left)} are only in the findings (--out)${search.value ? ", and were not searched" : ""}.` : "");
}

// Every word must occur, and words in double quotes must occur together. An item whose id is the whole query comes first.
function filter() {
  const terms = (search.value.match(/["“„][^"“”]+["”“]|\S+/g) ?? []).map(fold), whole = fold(search.value);
  matches = suspects.filter((item) => passes(item.facets) && terms.every((term) => item.words.includes(term)));
  matches.sort((one, other) => other.ids.includes(whole) - one.ids.includes(whole));
  list.replaceChildren();
  extend();
}

// The filters are kept with the page's place in the history, so that Back restores them and the list together.
function changed() {
  filter();
  history.replaceState({ filters: controls.map((one) => one.value) }, "");
}

filters.forEach(offer);
history.state?.filters?.forEach((value, at) => { controls[at].value = value; });
for (const control of controls) control.addEventListener("input", changed);
for (const button of document.querySelectorAll("[data-pattern]")) {
  button.addEventListener("click", () => {
    for (const control of controls) control.value = "";
    filters.at(-1).value = button.dataset.pattern;
    changed();
    search.scrollIntoView();
  });
}
more.addEventListener("click", extend);
filter();
