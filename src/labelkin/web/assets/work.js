// The review and label pages: one item at a time, and a key for each thing to do with it.
// The page moves on only when the server has said that an answer is on disk.
"use strict";

const mode = document.body.dataset.mode;
const $ = (id) => document.getElementById(id);
const remembered = (name, fresh) => JSON.parse(sessionStorage.getItem(`${mode}-${name}`)) ?? fresh;
const remember = (name, value) => sessionStorage.setItem(`${mode}-${name}`, JSON.stringify(value));

const tab = remembered("tab", crypto.randomUUID());
const past = remembered("past", []); // what undo can take back, the latest last
let saved = remembered("saved", 0), annotator = localStorage.getItem("annotator");
let item = null, classes = [], options = [], chosen = -1, busy = false, again = null;
remember("tab", tab);

async function send(route, fields = {}, done = () => {}) {
  if (busy) return;
  busy = true;
  try {
    const response = await fetch(`/api/${route}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ tab, mode, annotator, ...fields }),
    }).catch(() => { throw new Error("The server does not answer. Is labelkin serve running?"); });
    if (!response.ok) throw new Error(await response.text());
    const turn = await response.json();
    done(turn);
    remember("past", past.slice(-20));
    remember("saved", saved);
    complain(turn.fault && `Answers are saved, but the queue is not being updated: ${turn.fault}`, () => send("next"));
    show(turn);
  } catch (error) {
    complain((route === "answer" ? "Not saved. " : "") + error.message, () => send(route, fields, done));
    $("retry").focus();
  } finally {
    busy = false;
  }
}

function complain(message, retry) {
  again = retry;
  $("fault").hidden = !message;
  $("fault").firstElementChild.textContent = message;
}

function answer(label, isNew = false) {
  if (!item) return;
  const about = item, fields = { id: item.id, label, new: isNew, random: item.random, drawn: item.drawn };
  send("answer", { key: crypto.randomUUID(), ...fields }, (turn) => {
    past.push({ item: about, event: turn.event, did: `${about.id}: ${label || "no class fits"}` });
    saved += 1;
  });
}

const actions = {
  keep: () => answer(item.label),
  accept: () => answer(item.suggested),
  aside: () => answer(""),
  skip: (about = item) => send("next", { skip: about.id }, () => past.push({ item: about, event: null, did: `${about.id}: skipped` })),
  undo: () => send("undo", { item: past.at(-1).item, event: past.at(-1).event }, () => { if (past.pop().event) saved -= 1; }),
  hint: () => { $("guess").hidden = !$("guess").hidden; },
};

function show(turn) {
  ({ item, classes } = turn);
  $("desk").hidden = false;
  $("item").replaceChildren(...(item ? itemView({ ...item, image: turn.pictures && `/picture?id=${encodeURIComponent(item.id)}` }) : emptyView(turn)));
  $("item").dataset.id = item?.id ?? "";
  $("item").querySelector("img")?.addEventListener("error", (event) => event.target.remove());
  for (const control of $("controls").querySelectorAll("button, input")) control.disabled = !item;
  $("undo").disabled = !past.length;
  if (mode === "review") {
    const differs = item && item.suggested !== item.label;
    $("keep").querySelector("bdi").textContent = item?.label ?? "";
    $("accept").querySelector("bdi").textContent = differs ? item.suggested : "";
    $("accept").disabled = !differs;
  }
  $("tally").textContent = `${saved} saved.` + (past.length ? ` Last: ${clip(past.at(-1).did, 80)}` : "");
  $("find").value = "";
  list();
  scrollTo(0, 0);
  if (turn.updating) setTimeout(() => item || send("next"), 700);
}

function itemView(shown) {
  if (mode === "label") {
    const second = shown.answered_by.length > 0 && el("span", { class: "tag hard" }, "second opinion");
    return [
      el("div", { class: "about" }, el("h1", {}, "Which class?"), el("bdi", { class: "soft" }, shown.id), second),
      el("p", { id: "guess", class: "suggested", hidden: "" }, shown.guess ? `The model guesses ${shown.guess}.` : "The model has no guess yet."),
      el("div", { class: "case" }, contentView(shown) ?? el("p", { class: "soft" }, "This item has no content to show. Look it up by its id.")),
    ];
  }
  return [
    el("div", { class: "about" }, el("bdi", { class: "soft" }, shown.id),
      el("span", { class: `tag ${shown.kind}` }, `${KINDS[shown.kind]} · ${shown.score.toFixed(2)}`),
      shown.random && el("span", { class: "tag overruled" }, "random spot check")),
    el("h1", {}, change(shown)),
    el("p", { class: "soft" }, shown.reason || "Drawn at random, so that the error rate can be trusted."),
    caseView(shown),
  ];
}

function emptyView(turn) {
  if (turn.updating) return [el("h1", {}, "Finding the next items…")];
  const rest = mode === "review"
    ? "Every label has been ruled on or skipped, or there are too few to judge."
    : "Every item is labelled, skipped, or with someone else.";
  return [el("h1", {}, `Nothing to ${mode}.`), el("p", { class: "soft" }, rest)];
}

// The classes that match what is typed, the closest first; then the offer of a new one.
function list() {
  const typed = $("find").value.trim(), sought = typed.toLowerCase();
  const distance = (name) => [name === typed, name.toLowerCase() === sought, name.toLowerCase().startsWith(sought), true].indexOf(true);
  const words = sought.split(/\s+/);
  options = (item ? classes : [])
    .filter((name) => words.every((word) => name.toLowerCase().includes(word)))
    .sort((one, other) => distance(one) - distance(other))
    .map((name) => ({ name }));
  chosen = typed && options.length ? 0 : -1; // a new class is never a slip of the Enter key
  if (typed && !classes.some((name) => name.toLowerCase() === sought)) options.push({ name: typed, isNew: true });
  $("classes").replaceChildren(...options.map(({ name, isNew }, at) => {
    const row = el("div", { role: "option", id: `class-${at}` }, isNew ? `New class: ${name}` : name);
    row.addEventListener("click", () => answer(name, isNew));
    return row;
  }));
  highlight();
}

function highlight() {
  [...$("classes").children].forEach((row, at) => row.setAttribute("aria-selected", at === chosen));
  $("find").setAttribute("aria-activedescendant", chosen < 0 ? "" : `class-${chosen}`);
  $("classes").children[chosen]?.scrollIntoView({ block: "nearest" });
}

function whileTyping(key) {
  if (key === "Enter") {
    if (chosen >= 0) answer(options[chosen].name, options[chosen].isNew);
  } else if (key === "Escape") {
    $("find").value = "";
    list();
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    chosen = Math.max(0, Math.min(options.length - 1, chosen + (key === "ArrowDown" ? 1 : -1)));
    highlight();
  } else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  if ($("desk").hidden || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ($("find").value) {
    if (event.target === $("find") && whileTyping(event.key)) event.preventDefault();
    return;
  }
  const button = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (button) {
    event.preventDefault();
    if (!event.repeat) button.click();
  } else if ([...event.key].length === 1 && event.key !== " ") $("find").focus();
});

function signIn() {
  $("sign").hidden = false;
  $("desk").hidden = $("who").hidden = true;
  $("name").value = annotator ?? "";
  $("name").focus();
}

function begin() {
  $("sign").hidden = true;
  $("who").hidden = false;
  $("who").textContent = annotator;
  send("next");
}

for (const [name, act] of Object.entries(actions)) $(name)?.addEventListener("click", () => act());
$("find").addEventListener("input", list);
$("retry").addEventListener("click", () => again());
$("who").addEventListener("click", signIn);
$("sign").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!(annotator = $("name").value.trim())) return;
  localStorage.setItem("annotator", annotator);
  begin();
});
if (annotator) begin(); else signIn();
