// The box in which a class is found by typing, and the list of classes beside it.
"use strict";

const NO_CLASS = "no class fits";

// A name for a narrow place. A line may break after punctuation or before a capital, and inside a word only as a last resort.
const wrappable = (name, kind) => bdi(name.split(/(?<=[_|/.:,-])|(?<=\p{Ll})(?=\p{Lu})/u).map((part) => [part, el("wbr")]), kind);

// `choose` gets the names that were picked, and whether that was by pointer. An empty name says that no class fits.
function classPicker(box, list, choose) {
  let classes = [], options = [], chosen = -1, ticked = new Set(), several = false;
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
    if (typed && sought !== NO_CLASS && !known(typed)) {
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
    // Says whether the list changed.
    offer(names, manyAtOnce) {
      if (JSON.stringify(names) === JSON.stringify(classes) && several === manyAtOnce) return false;
      [classes, several] = [names, manyAtOnce];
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
