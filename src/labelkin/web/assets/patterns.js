// Families of suspects on the review page. A verdict covers only the members that are shown and ticked.
"use strict";

async function loadPatterns() {
  if (!$("patterns").open) return;
  const list = $("patterns").querySelector("div");
  list.replaceChildren(el("p", { class: "soft" }, "Looking…"));
  const reply = await attempt("patterns", {}).catch((error) => ({ refusal: error }));
  const none = el("p", { class: "soft" }, reply.refusal?.message ?? "No family of suspects stands out.");
  list.replaceChildren(...(reply.patterns?.length ? reply.patterns.map(patternView) : [none]));
}

function patternView({ text, label, suggested, size, members, seen }) {
  const boxes = members.map(() => el("input", { type: "checkbox", checked: "" }));
  const rows = members.map((member, at) => el("li", {}, el("label", {}, boxes[at], bdi(member.id, "soft")),
    el("span", { dir: "auto", tabindex: "0" }, member.content.map(([name, value]) => (member.content.length > 1 ? `${name}: ${value}` : value)).join(" · "))));
  const ticked = () => members.filter((_, at) => boxes[at].checked);
  let openedAt = Infinity;
  const buttons = [["Change", "to", suggested], ["Keep", "as", label]].map(([verb, joint, verdict]) => {
    const button = el("button", {});
    button.rename = () => {
      button.replaceChildren(`${verb} ${number(ticked().length)} ${joint} `, bdi(verdict, verdict === label ? "given" : "suggested"));
      button.disabled = !ticked().length;
    };
    button.addEventListener("click", async () => {
      if (began < openedAt + SETTLE_MS || !mayAct()) return;
      const answers = ticked().map(({ id }) => ({ id, label: verdict }));
      const reply = await save({ key: crypto.randomUUID(), mode, annotator, seen, answers });
      $("patterns").open = false;
      if (reply) show(reply); else request("next");
    });
    return button;
  });
  const rename = () => buttons.forEach((button) => button.rename());
  const more = size > members.length && ` The first ${number(members.length)} are shown; the others come once these are settled.`;
  const view = el("details", { class: "pattern" }, el("summary", {}, sentence(text, [label, suggested])),
    el("p", { class: "soft small" }, "Untick any that does not belong. One undo takes back the whole verdict.", more),
    el("ul", {}, rows), el("div", { class: "filters" }, buttons));
  view.addEventListener("change", rename);
  view.addEventListener("toggle", () => { openedAt = performance.now(); });
  rename();
  return view;
}

$("patterns")?.addEventListener("toggle", loadPatterns);
// The page's keys rule on the item above, which may be out of sight while a family is read.
$("patterns")?.addEventListener("keydown", (event) => event.stopPropagation());
