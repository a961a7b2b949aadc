// The box in which a class is found by typing, the list of classes beside it, and words to mark.
"use strict";

const NO_CLASS = "no class fits";

// A name for a narrow place. A line may break after punctuation or before a capital, and inside a word only as a last resort.
const wrappable = (name, kind) => bdi(name.split(/(?<=[_|/.:,-])|(?<=\p{Ll})(?=\p{Lu})/u).map((part) => [part, el("wbr")]), kind);

// `choose` gets the names that were picked, and whether that was by pointer. An empty name says that no class fits.
function classPicker(box, list, choose) {
  let classes = [], options = [], chosen = -1, ticked = new Set(), several = false, closed = false;
  const known = (typed) => [...classes, ...ticked].find((name) => name.toLowerCase() === typed.toLowerCase());

  // The classes that match what is typed, the closest first; then the offer of a new one.
  function refresh() {
    const typed = box.value.trim(), sought = typed.toLowerCase(), words = sought.split(/\s+/);
    const distance = (name) => [name === typed, name.toLowerCase() === sought, name.toLowerCase().startsWith(sought), true].indexOf(true);
    options = [...new Set([...classes, ...ticked])]
      .filter((name) => words.every((word) => name.toLowerCase().includes(word)))
      .sort((one, other) => distance(one) - distance(other))
      .map((name) => ({ names: [name], text: wrappable(name) }));
    // "no" and "n" may be the start of a new class, but "no c" can mean only one thing.
    if (sought.length > 3 && NO_CLASS.startsWith(sought)) options.push({ names: [""], text: "No class fits" });
    if (typed && sought !== NO_CLASS && !known(typed) && !closed) {
      const names = several ? typed.split(/[|;,]/).map((part) => part.trim()).filter(Boolean).map((name) => known(name) ?? name) : [typed];
      if (names.length) options.push({ names, text: joined(names.map((name) => [!known(name) && "New class: ", bdi(name)])) });
    }
    chosen = typed && options.length ? 0 : -1;
    list.replaceChildren(...options.map(({ names, text }, at) => {
      const row = el("div", { role: "option", id: `class-${at}` }, text);
      row.addEventListener("click", () => choose(names, true));
      return row;
    }));
    mark();
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  // Show what is chosen and ticked. No row moves, since a pointer may be on its way to one.
  function mark() {
    [...list.children].forEach((row, at) => {
      row.setAttribute("aria-selected", at === chosen);
      if (several) row.setAttribute("aria-checked", options[at].names.every((name) => ticked.has(name)));
    });
    box.setAttribute("aria-activedescendant", chosen < 0 ? "" : `class-${chosen}`);
  }

  box.addEventListener("input", refresh);
  return {
    clear() {
      box.value = "";
      refresh();
    },
    // Where an item has several labels: the classes that are ticked, which tick() replaces.
    get ticked() { return [...ticked].sort(); },
    tick(names) {
      const hadNewClass = [...ticked].some((name) => !classes.includes(name));
      ticked = new Set(names);
      if (hadNewClass) refresh(); else mark();
    },
    // Says whether the list changed. With `noOthers`, no new class is offered.
    offer(names, manyAtOnce, noOthers) {
      if (JSON.stringify(names) === JSON.stringify(classes) && several === manyAtOnce) return false;
      [classes, several, closed] = [names, manyAtOnce, noOthers];
      refresh();
      return true;
    },
    // Says whether the key was one of the list's.
    press({ key, repeat }) {
      if (key === "Enter" && chosen >= 0 && !repeat) choose(options[chosen].names, false);
      if (key === "ArrowDown" || key === "ArrowUp") {
        chosen = Math.max(0, Math.min(options.length - 1, chosen + (key === "ArrowDown" ? 1 : -1)));
        mark();
        list.children[chosen]?.scrollIntoView({ block: "nearest" });
      }
      return ["Enter", "ArrowDown", "ArrowUp"].includes(key);
    },
  };
}

// A sentence whose entities are marked by hand: choose the first and the last word, and then a type.
// `label` is the marked text to start from, in which each entity is written as [words]TYPE.
function wordMarker(sentence, label) {
  const words = sentence.split(" "), view = el("div", { id: "words", dir: "auto" });
  let entities = [], chosen = null, opened = null; // an entity is its first word, its last word and its type
  (label ? label.split(" ") : []).forEach((token, at) => {
    if (opened === null && token.startsWith(`[${words[at]}`)) opened = at;
    const rest = token.slice(words[at].length + (opened === at));
    if (rest) [entities, opened] = [[...entities, [opened, at, rest.slice(1)]], null];
  });
  const entityAt = (at) => entities.find(([first, last]) => first <= at && at <= last);

  // The buttons stay, so that the keyboard's focus does too.
  const buttons = words.map((word, at) => {
    const button = el("button", {}, bdi(word));
    button.addEventListener("click", () => {
      const own = entityAt(at), single = chosen && chosen[0] === chosen[1];
      entities = entities.filter((one) => one !== own);
      if (own || (single && chosen[0] === at)) chosen = null;
      else chosen = single ? [Math.min(chosen[0], at), Math.max(chosen[0], at)] : [at, at];
      draw();
    });
    return button;
  });
  function draw() {
    buttons.forEach((button, at) => {
      const [, last, type] = entityAt(at) ?? [];
      button.setAttribute("aria-pressed", Boolean(chosen && chosen[0] <= at && at <= chosen[1]));
      button.classList.toggle("entity", Boolean(type));
      if (last === at) button.dataset.type = type; else delete button.dataset.type;
    });
  }
  view.append(...buttons);
  draw();
  return {
    view,
    // Says whether any words were chosen to give the type to.
    mark(type) {
      if (!chosen) return false;
      entities = [...entities.filter(([first, last]) => last < chosen[0] || first > chosen[1]), [...chosen, type]];
      chosen = null;
      draw();
      $("item").focus({ preventScroll: true }); // so that Enter saves
      return true;
    },
    get label() {
      return words.map((word, at) => {
        const [first, last, type] = entityAt(at) ?? [];
        return (first === at ? "[" : "") + word + (last === at ? `]${type}` : "");
      }).join(" ");
    },
  };
}
