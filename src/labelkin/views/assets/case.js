// One item in full: its content, what the evidence said, and a picture of its kin.
// Users' text only ever becomes text nodes.
"use strict";

const KINDS = { wrong: "likely wrong", maybe: "worth a look", hard: "hard to label", overruled: "overruled", fine: "looks right" };
const SVG_TAGS = new Set(["svg", "g", "line", "circle", "rect", "text", "title"]);

function el(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const clip = (text, width) => ([...text].length > width ? [...text].slice(0, width - 1).join("") + "…" : text);
const role = (item, name) => (!name ? "other" : name === item.label ? "given" : name === item.suggested ? "suggested" : "other");

function change(item) {
  const parts = [el("bdi", { class: "given" }, item.label)];
  if (item.suggested !== item.label) parts.push(" → ", el("bdi", { class: "suggested" }, item.suggested || "no class"));
  return el("span", { class: "change" }, parts);
}

function contentView(item) {
  if (!item.content.length && !item.image) return null;
  return el("div", {}, el("h3", {}, "Content"),
    item.image && el("img", { src: item.image, alt: "The item's picture" }),
    el("dl", {}, item.content.flatMap(([name, text]) => [el("dt", {}, name), el("dd", { dir: "auto" }, text)])));
}

function evidenceView(item) {
  if (!item.evidence.length) return null;
  const dissimilar = item.evidence[0].measure === "dissimilarity";
  const most = dissimilar ? Math.max(1e-9, ...item.evidence.flatMap((row) => row.values)) : 1;
  // On a phone there is room for three classes: the label, the suggestion and the next best.
  const spare = item.candidates.filter((name) => role(item, name) === "other").slice(item.label === item.suggested ? 2 : 1);
  const kind = (name) => (spare.includes(name) ? "spare" : role(item, name));
  const cell = (value, at) => {
    const node = el("td", { class: spare.includes(item.candidates[at]) ? "spare" : "" }, value.toFixed(dissimilar ? 3 : 2));
    node.style.setProperty("--level", `${Math.round((55 * value) / most)}%`);
    return node;
  };
  const heading = (name) => el("th", { class: kind(name), title: name }, clip(name, 22).replaceAll("_", "_\u200b"));
  return el("div", {},
    el("h3", {}, dissimilar ? "Dissimilarity of each class (lower fits better)" : "What the evidence says of each class"),
    el("div", { class: "scroll" }, el("table", { class: "said" },
      el("thead", {}, el("tr", {}, el("th"), item.candidates.map(heading))),
      el("tbody", {}, item.evidence.map((row) => el("tr", {}, el("th", {}, row.name), row.values.map(cell)))))));
}

function kinView(item) {
  const { links, attributes, votes, hidden } = item.kin;
  const leaves = [
    ...links.map((one) => ({ label: one.label, caption: `${one.via} ${one.id}`.trim() })),
    ...attributes.map((one) => ({
      label: one.label, square: true, caption: one.name,
      tally: one.holders ? ` ${one.agree}/${one.holders}` : "",
    })),
  ];
  const cast = votes.length > 0 && el("p", { class: "small" }, el("span", { class: "soft" }, "Labelled by "),
    votes.flatMap((vote, at) => [at ? ", " : "", `${vote.who}: `, el("bdi", { class: role(item, vote.label) }, vote.label)]));
  if (!leaves.length) return cast ? el("div", {}, cast) : null;

  // Two bowed columns, so that no label can cover another.
  const rows = Math.ceil(leaves.length / 2), height = Math.max(rows * 40 + 8, 84), middle = height / 2;
  const lines = [], nodes = leaves.map((leaf, at) => {
    const side = at < rows ? 1 : -1, count = side > 0 ? rows : leaves.length - rows;
    const y = middle + ((at % rows) - (count - 1) / 2) * 40;
    const x = 230 + side * (84 - 36 * ((y - middle) / middle) ** 2);
    const place = { x: x + side * 14, "text-anchor": side > 0 ? "start" : "end" };
    const name = leaf.label || (leaf.square ? "no other holder" : "unlabelled"), tally = leaf.tally || "";
    lines.push(el("line", { x1: 230, y1: middle, x2: x, y2: y }));
    return el("g", { class: role(item, leaf.label) }, el("title", {}, `${leaf.caption}: ${name}${tally}`),
      leaf.square ? el("rect", { x: x - 8, y: y - 8, width: 16, height: 16, rx: 3 }) : el("circle", { cx: x, cy: y, r: 9 }),
      el("text", { ...place, y: y - 2, class: "name" }, clip(name, 21 - tally.length) + tally),
      el("text", { ...place, y: y + 12, class: "caption" }, clip(leaf.caption, 23)));
  });
  const centre = el("g", { class: role(item, item.label) }, el("title", {}, item.id), el("circle", { cx: 230, cy: middle, r: 16 }));
  const legend = [
    links.length && "● linked items",
    attributes.length && "■ attributes, with the commonest label of their other holders",
    hidden && `${hidden.toLocaleString("en")} more not drawn`,
  ];
  return el("div", {}, el("h3", {}, "Kin"),
    el("svg", { class: "kin", viewBox: `0 0 460 ${height}`, role: "img", "aria-label": "The item's kin and their labels" }, lines, nodes, centre),
    el("p", { class: "small soft" }, legend.filter(Boolean).join(" · ")), cast);
}

function caseView(item) {
  return el("div", { class: "case" }, el("div", {}, contentView(item), evidenceView(item)), kinView(item));
}
