// Keep the overview up to date, and redraw it only when it has changed.
"use strict";

const POLL_MS = 2000;
let drawn = document.querySelector("main").innerHTML;

async function follow() {
  if (!document.hidden) {
    const text = await fetch("/overview", { signal: AbortSignal.timeout(5 * POLL_MS) }).then((reply) => reply.text()).catch(() => "");
    const { body } = new DOMParser().parseFromString(text, "text/html"), fresh = body.querySelector("main");
    const current = body.dataset.project === document.body.dataset.project;
    document.getElementById("notice").hidden = current;
    if (current && fresh.innerHTML !== drawn) {
      drawn = fresh.innerHTML;
      document.querySelector("main").replaceWith(fresh);
    }
  }
  setTimeout(follow, POLL_MS);
}

setTimeout(follow, POLL_MS);
