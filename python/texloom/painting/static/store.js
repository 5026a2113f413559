// What the page knows, and its changes on their way to the server.
//
// A stroke stays in the browser's storage until the server has written it. So one that is made while
// the server is down, or just before a reload, is sent later, by whichever tab is open then.

import { ask, request } from "/shared/shared.js";

const POLL_MS = 1000;

export const session = await ask("GET", "session");
export const call = (method, path, body) =>
  request(method, `${path}${path.includes("?") ? "&" : "?"}session=${session.identity}`, body);
export const answerTo = async (...what) => (await call(...what)).json();

export const store = { state: await answerTo("GET", "state"), waiting: [], trouble: "" };

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
const changed = (sent) => listeners.forEach((listener) => listener(sent));

const prefix = `texloom ${session.key} `;
let sending = false;
let requests = 0;

// Make a request that answers with the new state.
export async function change(method, path, body) {
  requests += 1;
  const answer = await answerTo(method, path, body);
  if (answer.revision >= store.state.revision) store.state = answer;
  changed();
  return answer;
}

export function sendStroke(image, stroke) {
  const item = { name: session.images[image], made: Date.now(), body: { ...stroke, id: crypto.randomUUID() } };
  store.waiting.push({ ...item, image, path: "strokes" });
  send();
  localStorage.setItem(prefix + item.body.id, JSON.stringify(item));
}

export function sendStep(image, action) {
  store.waiting.push({ image, path: "steps", body: { action } });
  send();
}

async function send() {
  changed();
  if (sending) return;
  sending = true;
  while (store.waiting.length) {
    const item = store.waiting[0];
    try {
      requests += 1;
      store.state = await answerTo("POST", `images/${item.image}/${item.path}`, item.body);
      store.trouble = "";
    } catch (error) {
      // Sending it again may cure a server that is down or a full disk, but not a refusal.
      if (![400, 404, 413].includes(error.status)) {
        store.trouble = explained(error);
        break;
      }
      reportError(error);
    }
    localStorage.removeItem(prefix + item.body.id);
    store.waiting.shift();
    changed(item);
  }
  sending = false;
  changed();
}

function explained({ status, message }) {
  const kept = "Your strokes wait in this browser.";
  if (status === 403) return `texloom paint has been restarted: open the address that it printed. ${kept}`;
  return status ? `${message}. ${kept}` : `texloom paint does not answer: start it again. ${kept}`;
}

// Asking now and then shows what other tabs have painted, and finds a server that is back.
async function poll() {
  if (store.waiting.length) await send();
  else if (!document.hidden) {
    const before = requests;
    try {
      const state = await answerTo("GET", "state");
      if (before === requests) [store.state, store.trouble] = [state, ""];
    } catch (error) {
      store.trouble = explained(error);
    }
    changed();
  }
  setTimeout(poll, POLL_MS);
}

export function start() {
  const kept = Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  store.waiting = kept
    .map((key) => JSON.parse(localStorage[key]))
    .map((item) => ({ ...item, image: session.images.indexOf(item.name), path: "strokes" }))
    .filter((item) => item.image >= 0)
    .sort((a, b) => a.made - b.made);
  poll();
}

export const canTrain = () => store.state.classes.filter((own) => own.pixels).length > 1;
export const colorOf = (value) => store.state.classes.find((own) => own.value === value)?.color ?? "#ffffff";
