// One item in full: its content, what the evidence said, and its kin.
// Users' text only ever becomes text nodes, each set apart so that its direction is its own.
"use strict";

const OPEN_ROWS = 10; // of a table of attributes; the rest are a click away
const RIGHT_TO_LEFT = "[\\u0590-\\u08ff\\ufb1d-\\ufdff\\ufe70-\\ufefc]+";

function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const bdi = (text, kind = "") => el("bdi", { class: kind }, text);
// A name for a narrow place, which can be broken after each underscore or bar.
const breakable = (name, kind) => bdi(name.split(/(?<=[_|])/).map((part) => [part, el("wbr")]), kind);
const number = (value) => value.toLocaleString("en");
const joined = (parts) => parts.map((part, at) => [at > 0 && ", ", part]);
const role = (item, name) => (!name ? "other" : name === (item.given_tag ?? item.label) ? "given" : name === (item.suggested_tag ?? item.suggested) ? "suggested" : "other");
const kindTag = (kind, text = kind) => el("span", { class: "tag", "data-kind": kind }, text);

// A sentence of ours that quotes users' names. Left to itself, a right-to-left name takes the
// figures and the names beside it along, and turns them round.
function sentence(text, names = []) {
  const known = names.filter((name) => new RegExp(RIGHT_TO_LEFT).test(name)).sort((one, other) => other.length - one.length);
  const patterns = [...known.map((name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")), `${RIGHT_TO_LEFT}(?: ${RIGHT_TO_LEFT})*`];
  return text.split(new RegExp(`(${patterns.join("|")})`)).map((part, at) => (at % 2 ? bdi(part) : part));
}

// The reason, in which each "m of n" is a button that lists the items it counts.
function reasonView(item) {
  const names = [...item.candidates, ...item.kin.votes.map((vote) => vote.who)];
  const cited = item.counts.map((count) => [item.reason.indexOf(count.text), count]).sort(([one], [other]) => one - other);
  const parts = [];
  let done = 0;
  for (const [start, count] of cited) {
    if (start < done) continue;
    const [figures] = count.text.match(/^(only )?[\d,]+ of [\d,]+/);
    const button = el("button", { class: "count", title: "Show these items" }, figures);
    button.addEventListener("click", (event) => { event.preventDefault(); showDialog("counted", countView(item, count, names)); });
    parts.push(sentence(item.reason.slice(done, start), names), button);
    done = start + figures.length;
  }
  return [parts, sentence(item.reason.slice(done), names)];
}

const itemRows = (item, rows) => el("table", { class: "rows kin items" }, rows.map(([id, label, text]) =>
  el("tr", {}, el("td", { class: "soft" }, bdi(id)), el("td", {}, breakable(label || "no class", role(item, label))), el("td", { dir: "auto" }, text))));

function countView(item, { text, sizes, rows }, names) {
  const side = (title, at) => sizes[at] > 0 && el("div", {}, el("h3", {}, `${title} (${number(sizes[at])})`), itemRows(item, rows[at]),
    sizes[at] > rows[at].length && el("p", { class: "small soft" }, `And ${number(sizes[at] - rows[at].length)} more.`));
  return el("div", {}, el("header", {}, el("h2", {}, sentence(text, names)), el("button", {}, "Close")), side("These", 0), side("The others", 1));
}

// A dialog that Escape, a click outside it or a click on its picture closes.
function showDialog(kind, content) {
  const dialog = document.body.appendChild(el("dialog", { class: kind }, content));
  dialog.addEventListener("click", ({ target }) => { if (target.matches("dialog, img, header button")) dialog.close(); });
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
}

function change(item) {
  const differs = item.suggested !== item.label;
  return el("span", { class: "change" }, bdi(item.label, "given"), differs && [" → ", bdi(item.suggested || "no class", "suggested")]);
}

function pictureView(item) {
  const missing = (why) => el("p", { class: "missing" }, why);
  if (item.no_image === "") return missing("This item names no picture.");
  if (item.no_image) return missing(["The picture ", bdi(item.no_image), " is missing or cannot be read."]);
  if (!item.image) return null;
  const image = el("img", { src: item.image, alt: "The item's picture" });
  const button = el("button", { class: "picture", title: "Enlarge" }, image);
  image.addEventListener("error", () => button.replaceWith(missing("This item's picture is missing or could not be read.")));
  button.addEventListener("click", () => showDialog("enlarged", image.cloneNode()));
  return button;
}

function contentView(item) {
  const picture = pictureView(item);
  if (!item.content.length && !item.folded.length && !picture) return null;
  const shown = item.content;
  const field = ([name, text]) =>
    el("div", { class: text.length > 20 || shown.length === 1 ? "long" : "" }, el("dt", {}, breakable(name)), el("dd", { dir: "auto" }, text));
  return el("div", {}, el("h3", {}, "Content"), picture, el("dl", {}, shown.map(field)),
    item.folded.map(([name, text]) => el("details", { class: "more" }, el("summary", {}, "The numbers ", bdi(name)), el("p", { class: "small" }, text))));
}

// Words in their sentence, with each entity as [words]TYPE.
const passageView = ([before, own, after]) => el("p", { dir: "auto" }, `${before} `, el("mark", {}, own), ` ${after}`);

function mentionsView(item) {
  const { name, scope, tally, rows } = item.mentions;
  const total = tally.reduce((sum, [, count]) => sum + count, 0);
  return el("div", {}, el("h3", {}, `Other mentions${scope} (${number(total)})`),
    el("p", { class: "soft" }, bdi(name), total ? [": ", joined(tally.map(([tagged, count]) => [`${number(count)} `, bdi(tagged)]))] : " occurs nowhere else."),
    el("div", { class: "mentions" }, itemRows(item, rows)));
}

function evidenceView(item) {
  if (!item.evidence.length) return null;
  const dissimilar = item.evidence[0].measure === "dissimilarity";
  const most = dissimilar ? Math.max(1e-9, ...item.evidence.flatMap((row) => row.values)) : 1;
  // On a phone there is room for three classes: the label, the suggestion and the next best.
  const spare = item.candidates.filter((name) => role(item, name) === "other").slice(item.label === item.suggested ? 2 : 1);
  const cell = (value, at) => {
    const node = el("td", { class: spare.includes(item.candidates[at]) ? "spare" : "" }, value.toFixed(dissimilar ? 3 : 2));
    node.style.setProperty("--level", `${Math.round((55 * value) / most)}%`);
    return node;
  };
  const heading = (name) => el("th", { class: spare.includes(name) ? "spare" : role(item, name) }, breakable(name));
  return el("div", {},
    el("h3", {}, dissimilar ? "Dissimilarity of each class (lower fits better)" : item.word ? ["What the evidence says of ", bdi(item.word, "word")] : "What the evidence says of each class"),
    el("div", { class: "scroll" }, el("table", { class: "said" },
      el("thead", {}, el("tr", {}, el("th"), item.candidates.map(heading))),
      el("tbody", {}, item.evidence.map((row) => el("tr", {}, el("th", {}, sentence(row.name)), row.values.map(cell)))))));
}

// A row for each class: how many there are of it, and who they are.
function tallyView(item, title, groups) {
  if (!groups.length) return null;
  const total = groups.reduce((sum, group) => sum + group.count, 0);
  const row = ({ label, count, members }) => el("tr", {},
    el("td", {}, bdi(label || "unlabelled", role(item, label))),
    el("td", { class: "right" }, number(count)),
    el("td", { class: "share" }, el("div", { class: `meter ${role(item, label)}` }, el("i", { style: `width:${(100 * count) / total}%` }))),
    el("td", { class: "soft" }, joined(members), count > members.length && ` and ${number(count - members.length)} more`));
  return el("div", {}, el("h3", {}, `${title} (${number(total)})`), el("table", { class: "rows kin" }, groups.map(row)));
}

function attributesView(item) {
  const { attributes, links, linked } = item.kin, differs = item.suggested && item.suggested !== item.label;
  const hidden = item.kin.hidden + links.length - linked.reduce((sum, [, count]) => sum + count, 0);
  if (!attributes.length) return null;
  const row = (one) => el("tr", {},
    el("td", {}, bdi(one.name)),
    el("td", { class: "right soft" }, number(one.holders)),
    differs && el("td", { class: "right suggested" }, number(one.suggested)),
    el("td", { class: "right given" }, number(one.given)),
    el("td", { class: "spare" }, one.label && [bdi(one.label, role(item, one.label)), el("span", { class: "soft" }, ` ${number(one.agree)}`)]));
  const table = el("table", { class: "rows kin attributes" },
    el("tr", {}, el("th"), el("th", { class: "right" }, "all"),
      differs && el("th", { class: "right" }, breakable(item.suggested, "suggested")),
      el("th", { class: "right" }, breakable(item.label, "given")), el("th", { class: "spare" }, "commonest")),
    attributes.slice(0, OPEN_ROWS).map(row));
  const more = attributes.length > OPEN_ROWS && el("button", { class: "small" }, `Show ${attributes.length - OPEN_ROWS} more`);
  if (more) more.addEventListener("click", () => { table.append(...attributes.slice(OPEN_ROWS).map(row)); more.remove(); });
  return el("div", {}, el("h3", {}, "Other items with each attribute"), el("div", { class: "scroll whole" }, table), more,
    hidden > 0 && el("p", { class: "small soft" }, `Another ${number(hidden)} are not tallied.`));
}

function caseView(item) {
  const { links, votes } = item.kin, labelled = (rows, label) => rows.filter((one) => one.label === label);
  const linked = item.kin.linked.map(([label, count]) =>
    ({ label, count, members: labelled(links, label).map(({ id, via }) => [via && [bdi(via), ": "], bdi(id)]) }));
  const cast = [...new Set(votes.map((vote) => vote.label))].map((label) => {
    const members = labelled(votes, label).map((vote) => bdi(vote.who));
    return { label, count: members.length, members };
  });
  const content = item.passage ? el("div", {}, el("h3", {}, "Sentence"), passageView(item.passage)) : contentView(item), evidence = evidenceView(item);
  const kin = [item.mentions && mentionsView(item), tallyView(item, "Labelled by", cast), tallyView(item, "Linked items", linked), attributesView(item)].filter(Boolean);
  const columns = kin.length ? [[content, evidence], kin] : [[content], [evidence]];
  return el("div", { class: "case" }, columns.filter((parts) => parts.some(Boolean)).map((parts) => el("div", {}, parts)));
}
