// The review and label pages: one item at a time, and a key for each thing to do with it.
// The page keeps no history: it shows what the server says that the project holds.
"use strict";

// An act counts only if it began this long after the last change on the screen. That is the longest
// gap of a double click, and less than it takes to read an item.
const SETTLE_MS = 500;
const POLL_MS = 2000;
const NOUN = mode === "review" ? "verdict" : "answer";
const $ = (id) => document.getElementById(id);
const pictureAddress = (id) => `/picture?id=${encodeURIComponent(id)}`;
const picker = classPicker($("find"), $("options"), (names, byPointer) => {
  if (!item || (byPointer && began < listMoved + SETTLE_MS) || !mayAct()) return;
  if (marker && names[0]) {
    $("progress").textContent = marker.mark(names[0]) ? "" : "Choose the entity's words first.";
    return picker.clear();
  }
  if (!turn.several || !names[0]) return answer(names[0]);
  const untick = names.length === 1 && picker.ticked.includes(names[0]);
  tick(untick ? picker.ticked.filter((name) => name !== names[0]) : [...picker.ticked, ...names]);
  if (!byPointer) picker.clear(); // under a pointer, the list stays as it is
});

function tick(names) {
  picker.tick(names);
  $("save").disabled = !names.length;
  $("save").querySelector("bdi").textContent = picker.ticked.join(", ");
}

let turn = null, item = null;
let marker = null; // the item's words, if it is labelled by marking some of them
let busy = true; // waiting for the server, or for a reply to a question
let waiting = true; // the same, but not while only a picture or a notice is awaited
let requests = 0; // so that the reply to a poll is dropped if another request has followed it
let shownAt = 0, listMoved = 0, began = 0, settling;
let undosDue = 0; // pressed while the page was waiting for the server
let editing = false; // once the box has been used for an item, Backspace only ever deletes letters

function mayAct() {
  const may = !busy && began >= shownAt + SETTLE_MS;
  if (!may && $("notice").hidden) $("progress").textContent = busy ? "Still waiting for the server, so that was not used." : "That came too soon after this item, so it was not used.";
  return may;
}

function setBusy(value) {
  busy = value;
  clearTimeout(settling);
  $("work").dataset.ready = false;
  if (value) return;
  shownAt = performance.now();
  settling = setTimeout(() => { $("work").dataset.ready = true; }, SETTLE_MS + 20);
}

function notify(message, choices = {}) {
  $("notice").hidden = !message;
  const since = performance.now();
  const button = ([text, act]) => {
    const node = el("button", {}, text);
    node.addEventListener("click", () => (act === retryNow || began >= since + SETTLE_MS) && act());
    return node;
  };
  $("notice").replaceChildren(el("span", {}, message), ...Object.entries(choices).map(button));
}

const said = ({ id, label, size = 1 }) => [bdi(id), ": ", wrappable(label || NO_CLASS), size > 1 && ` and ${number(size - 1)} more`];
const theirs = ({ id, annotator: name, label }) => [bdi(name || "Someone"), " has meanwhile answered ", el("b", {}, bdi(label || NO_CLASS)), " for ", bdi(id), "."];

function begin(word) {
  requests += 1;
  waiting = true;
  setBusy(true);
  notify();
  $("progress").textContent = word;
}

async function request(route, fields = {}) {
  begin("Loading…");
  const reply = await insist(route, fields, (trouble) => notify(trouble, { Retry: retryNow }));
  if (!reply.refusal) return show(reply);
  undosDue = 0;
  notify(reply.refusal.message, reply.refusal.rename ? { "Give another name": signIn } : { OK: () => request("next") });
}

// Ends when the change is stored or given up. Gives the server's reply, if it is stored.
async function save(change) {
  begin("Saving…");
  $("undo").disabled = false;
  const [first] = change.answers, what = () => said({ ...first, size: change.answers.length });
  const reply = await deliver(change, (trouble) =>
    notify([el("b", {}, "Your ", NOUN, " (", what(), ") is not saved yet. "), trouble, " This browser keeps it, and sends it again until it is saved."], { Retry: retryNow }));
  if (!reply.refusal) return reply;
  const { message, meant, typed, meanwhile } = reply.refusal;
  $("progress").textContent = "Not saved.";
  const respelt = (name) => {
    const swap = (label) => (turn?.several ? label.split("|") : [label]).map((part) => (part === typed ? name : part)).join("|");
    return { answers: change.answers.map((one) => ({ ...one, label: swap(one.label) })) };
  };
  const amendment = await new Promise((decide) => {
    if (typed) {
      // The first button gets the focus, so that Enter never adds a class.
      notify(sentence(message), {
        ...(meant && { [`Use ${meant}`]: () => decide(respelt(meant)) }),
        Cancel: () => decide(null),
        [`Add ${typed} as a new class`]: () => decide(respelt(`new: ${typed}`)),
      });
    } else if (meanwhile) {
      notify([theirs(meanwhile), ` Your ${NOUN} is not saved yet.`], { "Leave theirs": () => decide(null), "Save mine too": () => decide({ seen: null }) });
    } else notify([`Your ${NOUN} (`, what(), ") cannot be saved. ", sentence(message)], { OK: () => decide(null) });
    $("notice").querySelector("button").focus();
  });
  undosDue = 0;
  if (amendment) return save({ ...change, ...amendment });
  forget(change);
}

async function answer(label) {
  const { id, seen } = item;
  picker.clear(); // now, and not with the reply, so that letters typed meanwhile are kept
  const reply = await save({ key: crypto.randomUUID(), mode, annotator, seen, answers: [{ id, label }] });
  if (reply) show(reply); else request("next");
}

// An undo needs no reading time, and one that is pressed during a wait follows as soon as that ends.
function undo() {
  if (waiting) undosDue += 1;
  else if (turn.undo) request("undo", { event: turn.undo.event, id: turn.undo.id });
}

const actions = {
  save: () => answer(marker?.label ?? picker.ticked.join("|")),
  keep: () => answer(item.label),
  accept: () => answer(item.suggested),
  aside: () => answer(""),
  skip: () => { picker.clear(); request("next", { skip: item.id }); },
  unskip: () => request("next", { unskip: true }),
};

function show(reply) {
  ({ item } = reply);
  waiting = false;
  notify(reply.left_out?.length > 0 && ["Saved, except where someone else came first. ", reply.left_out.map((one) => [theirs(one), " "])]);
  $("work").hidden = false;
  marker = item && reply.marks_words ? wordMarker(Object.fromEntries(item.content).sentence, item.label) : null;
  $("save").hidden = !reply.several && !marker;
  $("progress").textContent = "";
  $("item").replaceChildren(...(item ? itemView({ ...item, image: reply.pictures && pictureAddress(item.id) }) : emptyView(reply)).flat().filter(Boolean));
  $("item").dataset.id = item?.id ?? "";
  for (const id of ["keep", "accept", "find", "aside", "skip", "hint"]) if ($(id)) $(id).disabled = !item;
  if (mode === "review") {
    const differs = item?.suggested && item.suggested !== item.label;
    $("keep").querySelector("bdi").replaceWith(wrappable(item?.label ?? "", item?.blind ? "" : "given"));
    $("accept").querySelector("bdi").replaceWith(wrappable(differs ? item.suggested : "", "suggested"));
    $("keep").hidden = Boolean(marker); // Save keeps what is on the screen, and Keep might not
    $("accept").disabled = !differs;
    $("accept").hidden = Boolean(item?.blind);
    $("work").dataset.blind = Boolean(item?.blind);
    showHindsight(reply);
  }
  surround(reply);
  if (reply.several) tick(item?.label?.split("|") ?? []);
  editing = $("find").value !== "";
  // Space must scroll, and not press a button again. On a phone this also puts the keyboard away.
  if (!editing) $("item").focus({ preventScroll: true });
  scrollTo(0, 0);
  if (undosDue && turn.undo) {
    undosDue -= 1;
    return undo();
  }
  undosDue = 0;
  readyOnceSeen();
}

// Once a verdict is saved, the reviewer may see the suggestion that was kept from them, if it differs.
function showHindsight({ hindsight, undo: last }) {
  const differs = hindsight?.reason && hindsight.suggested !== last?.label;
  $("hindsight").hidden = !differs;
  if (differs) $("hindsight").replaceChildren("For the last item, you said ", bdi(last.label || NO_CLASS), " and the evidence suggests ", bdi(hindsight.suggested, "suggested"), ": ", ...sentence(hindsight.reason), ".");
}

// An item has not been seen until its picture has come, or has failed to.
async function readyOnceSeen() {
  const picture = $("item").querySelector("img");
  if (picture) {
    setBusy(true);
    $("progress").textContent = "Loading the picture…";
    await Promise.race([picture.decode().catch(() => {}), new Promise((giveUp) => setTimeout(giveUp, GIVE_UP_MS))]);
    $("progress").textContent = "";
  }
  setBusy(false);
}

// All but the item itself.
function surround(reply) {
  const before = turn;
  turn = reply;
  if (picker.offer(turn.classes, turn.several, turn.marks_words)) listMoved = performance.now();
  if (turn.fault) notify(`Answers are saved, but the queue is not being updated: ${turn.fault}`);
  $("who").textContent = turn.annotator;
  $("goal").textContent = turn.goal;
  $("undo").disabled = !turn.undo;
  $("unskip").hidden = !turn.skipped;
  $("unskip").textContent = `Go back to ${number(turn.skipped)} skipped`;
  $("own").hidden = !turn.saved;
  const last = turn.undo && [" Last: ", turn.undo.event ? said(turn.undo) : [bdi(turn.undo.id), " skipped"]];
  $("tally").replaceChildren(el("span", {}, `${number(turn.saved)} saved.`, last));
  if (turn.saved !== before?.saved || turn.annotator !== before?.annotator) loadLatest();
  if (turn.version !== before?.version) loadPatterns();
}

function itemView(shown) {
  const marking = marker && [marker.view, el("p", { class: "soft small" }, "Choose an entity's first and last word, and then its type. Choose a marked word to unmark it.")];
  const content = marking ?? el("div", { class: "case plain" }, el("div", {}, contentView(shown) ?? el("p", { class: "soft" }, "This item has no content to show. Look it up by its id.")));
  if (mode === "label") {
    const second = shown.answered_by.length > 0 && el("span", { class: "tag note" }, "second opinion");
    return [
      el("div", { class: "about" }, el("h1", {}, marker ? "Which entities?" : $("save").hidden ? "Which class?" : "Which classes?"), bdi(shown.id, "soft"), second),
      el("p", { id: "guess", class: "suggested", hidden: "" }, shown.guess ? ["The model guesses ", bdi(shown.guess), "."] : "The model has no guess yet."),
      content,
    ];
  }
  const byModel = shown.model_labelled && el("span", { class: "tag" }, "model-labelled");
  if (shown.blind) {
    return [
      el("div", { class: "about" }, bdi(shown.id, "soft"), byModel),
      el("h1", {}, marker ? "Are these the right entities?" : ["Is ", wrappable(shown.label), " the right label?"]),
      el("p", { class: "soft small spare" }, "Some of these items are spot checks, so no suggestion is shown until you have judged."),
      content,
    ];
  }
  return [
    el("div", { class: "about" }, bdi(shown.id, "soft"), kindTag(shown.kind, `${shown.kind || "not flagged"} · ${shown.score.toFixed(2)}`), byModel),
    el("h1", {}, marker ? "Are these the right entities?" : change(shown)),
    el("p", { class: "soft", style: "white-space: pre-line" }, shown.reason && reasonView(shown)),
    marker && shown.suggested !== shown.label && el("p", {}, "Suggested: ", bdi(shown.suggested, "suggested")),
    marking ?? caseView(shown),
  ];
}

function emptyView({ updating, why_none: why, skipped, with_others: held, awaited }) {
  if (updating) return [el("h1", {}, "Finding the next items…")];
  if (why) return [el("h1", {}, why.title), el("p", {}, why.text), el("p", {}, el("a", { class: "button main", href: `/${why.page}` }, why.link))];
  const places = [[skipped, "skipped by you"], [held, "on other people's screens"], [awaited, mode === "label" ? "asked in a batch and not yet answered" : "out on a review sheet"]];
  const left = places.filter(([size]) => size).map(([size, where]) => `${number(size)} ${where}`);
  const done = mode === "review" ? "No label needs a verdict from you." : "No item needs an answer from you.";
  return [
    el("h1", {}, left.length ? "No other item is free." : `Nothing to ${mode}.`),
    el("p", { class: "soft" }, left.length ? `Still to ${mode}: ${left.join("; ")}.` : done, " This page follows the project, and shows new items as they come."),
  ];
}

// Follow the project. An item never leaves the screen by itself, or a key meant for it could hit the next.
let troubled = false, polling;
async function poll() {
  const before = (requests += 1);
  if (!busy && !document.hidden) {
    const reply = await attempt(item ? "watch" : "next", item ? { id: item.id, seen: item.seen } : {}).catch((error) => ({ refusal: error }));
    if (requests === before) {
      if (troubled || reply.refusal) notify(reply.refusal?.message);
      troubled = Boolean(reply.refusal || reply.fault);
      if (!reply.refusal) follow(reply);
    }
  }
  clearTimeout(polling);
  polling = setTimeout(poll, turn?.updating ? POLL_MS / 4 : POLL_MS);
}

function follow(reply) {
  if (reply.item) return show(reply);
  surround(reply);
  if (!item) $("item").replaceChildren(...emptyView(reply));
  if (!reply.lost) return;
  setBusy(true);
  const what = "label" in reply.lost ? theirs(reply.lost) : "This item has gone to someone else.";
  notify(what, { "Next item": () => request("next") });
  $("notice").querySelector("button").focus();
}

// What an earlier page left unconfirmed comes before any new item.
async function start() {
  $("sign").hidden = true;
  $("who").hidden = false;
  $("who").textContent = annotator;
  for (const change of pendingChanges()) {
    const earlier = { ...change, tab: crypto.randomUUID() };
    if (await save(earlier)) await attempt("leave", earlier).catch(() => {});
  }
  request("next");
}

function signIn() {
  setBusy(true);
  notify();
  requests += 1;
  $("sign").hidden = false;
  $("work").hidden = $("who").hidden = true;
  $("name").value = annotator ?? "";
  $("name").focus();
}

const leave = () => annotator && post("leave", {}, { keepalive: true }).catch(() => {});

// An act is timed from when the finger or the key went down.
for (const type of ["pointerdown", "keydown"]) addEventListener(type, (event) => { began = event.repeat ? 0 : event.timeStamp; }, true);
// A screen reader's click may come with neither.
addEventListener("click", (event) => { if (event.isTrusted && event.detail === 0 && began) began = event.timeStamp; }, true);

document.addEventListener("keydown", (event) => {
  const elsewhere = $("work").hidden || patternsAreOpen() || document.querySelector("dialog[open]");
  if (elsewhere || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (event.key === "Escape") {
    picker.clear();
    editing = false;
    return $("item").focus({ preventScroll: true });
  }
  if ($("find").value && event.target === $("find")) return void (picker.press(event) && event.preventDefault());
  const key = event.key === "Backspace" ? "Delete" : event.key;
  const button = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key && !one.hidden);
  if (key === "Enter" && event.target.matches("button, a, summary")) return; // it presses what has the focus
  if (button && !(key === "Delete" && editing)) {
    event.preventDefault();
    if (!event.repeat) button.click();
  } else if ([...key].length === 1 && key !== " ") $("find").focus();
});

for (const [name, act] of Object.entries(actions)) $(name)?.addEventListener("click", () => mayAct() && act());
$("undo").addEventListener("click", undo);
$("hint")?.addEventListener("click", () => { $("guess").hidden = !$("guess").hidden; });
$("find").addEventListener("focus", () => { listMoved = performance.now(); });
for (const type of ["focus", "input"]) $("find").addEventListener(type, () => { editing = true; });
// The box keeps the focus, or its list would close and move the buttons in the middle of a tap.
$("controls").addEventListener("mousedown", (event) => event.target === $("find") || event.preventDefault());
$("who").addEventListener("click", () => { if (!busy) { leave(); signIn(); } });
$("sign").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!$("name").value.trim()) return;
  localStorage.setItem("annotator", (annotator = $("name").value.trim()));
  start();
});
document.addEventListener("visibilitychange", poll);
addEventListener("pagehide", leave);
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("DOMContentLoaded", () => {
  if (annotator) start(); else signIn();
  poll();
});
