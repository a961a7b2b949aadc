// The box in which a class is found by typing, and the list under it.
"use strict";

const NO_CLASS = "no class fits";

function classPicker(box, list, choose) {
  let classes = [], options = [], chosen = -1, ticked = new Set();

  // The classes that match what is typed, the closest first; then the offer of a new one.
  function refresh() {
    const typed = box.value.trim(), sought = typed.toLowerCase(), words = sought.split(/\s+/);
    const distance = (name) => [name === typed, name.toLowerCase() === sought, name.toLowerCase().startsWith(sought), true].indexOf(true);
    options = [...new Set([...classes, ...ticked])]
      .filter((name) => words.every((word) => name.toLowerCase().includes(word)))
      .sort((one, other) => distance(one) - distance(other))
      .map((label) => ({ label, text: bdi(label) }));
    // "no" and "n" may be the start of a new class, but "no c" can mean only one thing.
    if (sought.length > 3 && NO_CLASS.startsWith(sought)) options.push({ label: "", text: "No class fits" });
    if (typed && ![NO_CLASS, ...classes, ...ticked].some((name) => name.toLowerCase() === sought)) options.push({ label: typed, text: ["New class: ", bdi(typed)] });
    chosen = typed ? 0 : -1;
    list.replaceChildren(...options.map(({ label, text }, at) => {
      const row = el("div", { role: "option", id: `class-${at}`, ...(ticked.has(label) && { "aria-checked": true }) }, text);
      row.addEventListener("click", () => choose(label, true));
      return row;
    }));
    highlight();
  }

  function highlight() {
    [...list.children].forEach((row, at) => row.setAttribute("aria-selected", at === chosen));
    box.setAttribute("aria-activedescendant", chosen < 0 ? "" : `class-${chosen}`);
    list.children[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function clear() {
    box.value = "";
    refresh();
  }

  box.addEventListener("input", refresh);
  return {
    clear,
    // Where an item has several labels: the classes that are ticked, which tick() replaces.
    get ticked() { return [...ticked].sort(); },
    tick(names) {
      ticked = new Set(names);
      refresh();
    },
    // Says whether the list changed.
    offer(names) {
      if (JSON.stringify(names) === JSON.stringify(classes)) return false;
      classes = names;
      refresh();
      return true;
    },
    // Says whether the key was one of the list's.
    press({ key, repeat }) {
      if (key === "Enter" && chosen >= 0 && !repeat) choose(options[chosen].label, false);
      if (key === "ArrowDown" || key === "ArrowUp") {
        chosen = Math.max(0, Math.min(options.length - 1, chosen + (key === "ArrowDown" ? 1 : -1)));
        highlight();
      }
      return ["Enter", "ArrowDown", "ArrowUp"].includes(key);
    },
  };
}
