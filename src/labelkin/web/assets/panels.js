// The two panels under the item: the person's latest answers, and on the review page the patterns.
"use strict";

// An item in one or two lines: its picture if it has one, and its content or else its id.
function briefly({ id, content }) {
  const text = content.map(([name, value]) => (content.length > 1 ? `${name}: ${value}` : value)).join(" · ");
  const picture = turn.pictures && el("img", { src: pictureAddress(id), alt: "", loading: "lazy" });
  return el("span", { class: "brief" }, picture, el("span", { dir: "auto", title: id }, text || id));
}

async function loadLatest() {
  if (!$("own").open) return;
  const { latest = [] } = await attempt("latest", {}).catch(() => ({}));
  $("own").querySelector("ol").replaceChildren(...latest.map((one) => {
    const button = el("button", {}, "Take back");
    button.addEventListener("click", () => mayAct() && request("undo", { event: one.event }));
    const more = one.size > 1 && ` and ${number(one.size - 1)} more`;
    return el("li", {}, briefly(one), el("b", {}, wrappable(one.label || NO_CLASS), more), button);
  }));
}

// While the patterns are open, the item and its controls are put away, and no key rules on it.
const patternsAreOpen = () => Boolean($("patterns")?.open);
let patternsSeen = 0, patternLoads = 0;

// A pattern that is being read stays as it is, but for the members that someone has answered since.
async function loadPatterns() {
  if (!patternsAreOpen()) return;
  const list = $("patterns").querySelector("div"), load = (patternLoads += 1);
  if (!list.children.length) list.append(el("p", { class: "soft" }, "Looking…"));
  const reply = await attempt("patterns", { seen: patternsSeen }).catch((error) => ({ refusal: error }));
  if (load !== patternLoads) return;
  if (list.querySelector(".pattern[open]")) return void list.querySelectorAll(".pattern").forEach((view) => view.drop(reply.answered ?? []));
  patternsSeen = reply.seen ?? 0;
  const none = el("p", { class: "soft" }, reply.refusal?.message ?? "No pattern stands out among the suspects.");
  list.replaceChildren(...(reply.patterns?.length ? reply.patterns.map((one) => patternView(one, reply.seen)) : [none]));
}

// A verdict on a pattern covers only the members that are shown and ticked.
function patternView({ text, label, suggested, size, members }, seen) {
  const boxes = members.map(({ id }) => el("input", { type: "checkbox", checked: "", value: id }));
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  let openedAt = Infinity;
  const buttons = [suggested, label].map((verdict) => {
    const button = el("button", {});
    button.addEventListener("click", async () => {
      if (began < openedAt + SETTLE_MS || !mayAct()) return;
      const reply = await save({ key: crypto.randomUUID(), mode, annotator, seen, answers: ticked().map((id) => ({ id, label: verdict })) });
      $("patterns").open = false;
      if (reply) show(reply); else request("next");
    });
    return button;
  });
  const recount = () => {
    buttons[0].replaceChildren(`Change ${number(ticked().length)} to `, bdi(suggested, "suggested"));
    buttons[1].replaceChildren(`Keep ${number(ticked().length)} as `, bdi(label, "given"));
    for (const button of buttons) button.disabled = !ticked().length;
  };
  const more = size > members.length && ` ${number(members.length)} are shown, and the others come later.`;
  const view = el("details", { class: "pattern" }, el("summary", {}, sentence(text, [label, suggested])),
    el("p", { class: "soft small" }, "Untick any item that does not belong. One undo takes back the whole verdict.", more),
    el("ul", {}, members.map((member, at) => el("li", {}, el("label", {}, boxes[at], briefly(member))))),
    el("div", { class: "filters" }, buttons));
  view.drop = (ids) => {
    for (const box of boxes.filter((one) => ids.includes(one.value) && !one.disabled)) {
      Object.assign(box, { checked: false, disabled: true });
      box.parentNode.append(el("span", { class: "tag" }, "answered meanwhile"));
    }
    recount();
  };
  view.addEventListener("change", recount);
  view.addEventListener("toggle", () => {
    openedAt = performance.now();
    if (!view.open) loadPatterns();
  });
  recount();
  return view;
}

$("own").addEventListener("toggle", loadLatest);
$("patterns")?.addEventListener("toggle", () => {
  $("item").hidden = $("controls").hidden = patternsAreOpen();
  $("patterns").querySelector("div").replaceChildren();
  if (patternsAreOpen()) loadPatterns(); else if (!busy) setBusy(false); // the item is new to the eye again
});
