// Talking to the server. A request is repeated until it is answered, and each can safely arrive twice.
// A change is kept in the browser from before it is first sent until the server has stored or refused it.
"use strict";

const { mode, project } = document.body.dataset;
const tab = crypto.randomUUID(); // new at each loading, so that a duplicated tab is a page of its own
const PENDING = `pending ${project} `;
const SLOW_MS = 2000, GIVE_UP_MS = 15000, RETRY_MS = 2000;
let annotator = localStorage.getItem("annotator"), retryNow = () => {};

function post(route, fields, options = {}) {
  const body = JSON.stringify({ tab, mode, project, annotator, ...fields });
  return fetch(`/api/${route}`, { method: "POST", headers: { "Content-Type": "application/json" }, body, ...options });
}

// Gives the reply, or a refusal if the same request can never succeed. Throws if it is worth trying again.
async function attempt(route, fields) {
  let response, text;
  try {
    response = await post(route, fields, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    text = await response.text();
  } catch {
    throw new Error("The server does not answer. Is labelkin serve running?");
  }
  if (response.ok) return JSON.parse(text);
  if (response.status === 409) return { refusal: JSON.parse(text) };
  if (response.status === 413 || response.status === 422) return { refusal: { message: text } };
  throw new Error(text);
}

async function insist(route, fields, onTrouble) {
  const slow = setTimeout(() => onTrouble("The server is slow to answer."), SLOW_MS);
  for (;;) {
    try {
      return await attempt(route, fields).finally(() => clearTimeout(slow));
    } catch (error) {
      await new Promise((resume) => {
        retryNow = resume;
        setTimeout(resume, RETRY_MS);
        onTrouble(error.message);
      });
    }
  }
}

async function deliver(change, onTrouble) {
  localStorage.setItem(PENDING + change.key, JSON.stringify(change));
  const reply = await insist("answers", change, onTrouble);
  if (!reply.refusal) forget(change); // a refused one stays until its owner has said what to do
  return reply;
}

const forget = (change) => localStorage.removeItem(PENDING + change.key);
const pendingChanges = () => Object.keys(localStorage).filter((key) => key.startsWith(PENDING)).map((key) => JSON.parse(localStorage.getItem(key)))
  .filter((change) => change.mode === "label" || document.body.dataset.role === "reviewer");
