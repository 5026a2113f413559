// The controls, the keys, and what the page says about its state.

import { $, counted, notify } from "/shared/shared.js";
import { leastSure } from "./layers.js";
import { brush, finishStroke, showCursor } from "./pointer.js";
import { addClass, markOpenImage, showClasses, showImages, sidebar } from "./sidebar.js";
import { draw, fetchLayers, layers, scene } from "./stage.js";
import { answerTo, canTrain, change, onChange, sendStep, session, start, store } from "./store.js";
import { closeUp, fit, view, whole, zoom } from "./view.js";

const RADII = [0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45, 70, 100];
const UNFAMILIAR = 0.25;
const SPOTS = 6;

let opening = null; // The image that was asked for last.
let unreadable = "";
let isSaving = false;
let visited = { overlay: null, count: 0 };

async function openImage(image) {
  if (!(image in session.images)) return;
  finishStroke();
  markOpenImage((opening = image));
  history.replaceState(null, "", `#${image + 1}`);
  const size = await answerTo("GET", `images/${image}`).catch((error) => error);
  if (opening !== image) return;
  finishStroke();
  unreadable = size.message ?? "";
  $("image-name").textContent = session.images[image] + (unreadable ? "" : `  ·  ${size.width} × ${size.height}`);
  Object.assign(scene, { image: unreadable ? null : image, spot: null });
  if (!unreadable) Object.assign(view, size);
  fit();
  update();
}

function hint() {
  const { classes, sheets } = store.state;
  const overlay = layers.overlay.content;
  const name = classes.find((own) => own.value === brush.value)?.name;
  const lacking = classes.findIndex((own) => !own.pixels);
  if (scene.image === null) return "";
  if (classes.length < 2) return "Add a class: it takes two to learn from.";
  if (!classes.some((own) => own.pixels)) return `Paint a few strokes on ${name}. Click its name to rename it.`;
  if (!canTrain()) return `Now paint ${classes[lacking].name}${lacking < 9 ? ` (key ${lacking + 1})` : ""}, and the overlay appears.`;
  if (!overlay) return "";
  if (scene.mode === "doubt") return "The brighter, the less sure the model is. Strokes there teach it most.";
  if (String(overlay.box) !== String(whole())) return "Move the image to bring other parts under the overlay.";
  if (overlay.unfamiliar > UNFAMILIAR && !sheets[scene.image]?.values.length) {
    return `${Math.round(100 * overlay.unfamiliar)}% of this image is unlike the painted ones. Paint on it too.`;
  }
  return "Paint wherever the overlay is wrong, and try the other images.";
}

function status() {
  const { length } = store.waiting;
  if (store.trouble) return ["failed", length ? `${counted(length, "change")} not saved yet` : "Not connected"];
  if (length) return ["busy", "Saving the stroke…"];
  if (isSaving) return ["busy", "Scoring the model…"];
  if (layers.overlay.busy && canTrain()) return ["busy", "Learning…"];
  if (!store.state.classes.some((own) => own.pixels)) return ["idle", ""];
  return ["idle", store.state.unsaved ? "Strokes saved" : "Strokes and model saved"];
}

// Text is set only if it differs, or a screen reader would say it again.
const say = (id, text) => $(id).textContent !== text && ($(id).textContent = text);

function showState() {
  const sheet = store.state.sheets[scene.image];
  const [state, words] = status();
  const failure = Object.values(layers).find(({ error }) => error?.status)?.error.message;
  const trouble = store.trouble || unreadable || failure || "";
  $("status").dataset.state = state;
  say("status", words);
  say("hint", hint());
  say("trouble", trouble);
  $("trouble").hidden = !trouble;
  for (const step of ["undo", "redo"]) $(step).disabled = !sheet?.[step];
  $("clear").disabled = !sheet?.values.length;
  $("save").disabled = isSaving || !canTrain();
  $("next-doubt").disabled = !layers.overlay.content;
  $("size-shown").value = `${2 * brush.radius + 1} px`;
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === brush.tool;
  for (const button of document.querySelectorAll("[data-mode]")) button.ariaPressed = button.dataset.mode === scene.mode;
  $("stage").classList.toggle("bare", scene.bare);
  showClasses();
  showCursor();
}

function update() {
  const { classes } = store.state;
  if (!classes.some((own) => own.value === brush.value)) brush.value = classes[0]?.value ?? 1;
  fetchLayers();
  showState();
  draw();
}

function set(target, changes) {
  Object.assign(target, changes);
  update();
}

const chooseClass = (value) => value && set(brush, { value, tool: "brush" });
const step = (action) => scene.image !== null && sendStep(scene.image, action);

function resize(by) {
  $("size").valueAsNumber += by;
  set(brush, { radius: RADII[$("size").valueAsNumber] });
}

function visitDoubt() {
  const overlay = layers.overlay.content;
  if (!overlay) return;
  visited = { overlay, count: visited.overlay === overlay ? visited.count + 1 : 0 };
  const spots = leastSure(overlay, SPOTS);
  if (!spots.length) return notify("The model is sure of all of this image. Try another.");
  scene.spot = spots[visited.count % spots.length];
  closeUp(scene.spot.x, scene.spot.y);
}

async function save() {
  if (isSaving || !canTrain()) return;
  if (store.waiting.length) return store.trouble ? notify(store.trouble) : setTimeout(save, 50);
  isSaving = true;
  showState();
  try {
    $("summary").textContent = (await change("POST", "model")).summary;
    $("saved").showModal();
  } finally {
    isSaving = false;
    showState();
  }
}

const KEYS = {
  a: addClass,
  b: () => set(brush, { tool: "brush" }),
  e: () => set(brush, { tool: brush.tool === "eraser" ? "brush" : "eraser" }),
  m: () => set(brush, { tool: "hand" }),
  " ": () => set(brush, { spaceHeld: true }),
  "[": () => resize(-1),
  "]": () => resize(1),
  "+": () => zoom(1.4),
  "=": () => zoom(1.4),
  "-": () => zoom(1 / 1.4),
  0: fit,
  arrowleft: () => openImage(opening - 1),
  arrowright: () => openImage(opening + 1),
  o: () => set(scene, { mode: scene.mode === "classes" ? "outlines" : "classes" }),
  u: () => set(scene, { mode: scene.mode === "doubt" ? "classes" : "doubt" }),
  h: () => set(scene, { bare: true }),
  n: visitDoubt,
  c: () => $("contrast").click(),
  "?": () => $("shortcuts").showModal(),
  "ctrl z": ({ shiftKey }) => step(shiftKey ? "redo" : "undo"),
  "ctrl y": () => step("redo"),
  "ctrl s": save,
};
for (let place = 0; place < 9; place++) KEYS[place + 1] = () => chooseClass(store.state.classes[place]?.value);

onkeydown = (event) => {
  if (event.target.matches(".name") || document.querySelector("dialog[open]")) return;
  // Someone who moves about by Tab needs Space and the arrows for the control that they are on.
  if (/^( |Arrow)/.test(event.key) && event.target.matches("button, input")) return;
  // On many keyboards, AltGr types the brackets, and counts as Ctrl and Alt.
  const isCommand = (event.ctrlKey && !event.altKey) || event.metaKey;
  const action = KEYS[(isCommand ? "ctrl " : "") + event.key.toLowerCase()];
  if (!action || (event.altKey && event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  action(event);
};
onkeyup = ({ key }) => {
  if (key === " ") set(brush, { spaceHeld: false });
  if (key.toLowerCase() === "h") set(scene, { bare: false });
};
onblur = () => {
  brush.spaceHeld = false;
  set(scene, { bare: false });
};
onclick = ({ target, detail }) => {
  const button = target.closest("button");
  const { tool, mode, closes } = button?.dataset ?? {};
  if (tool) set(brush, { tool });
  if (mode) set(scene, { mode });
  if (closes !== undefined) button.closest("dialog").close();
  // After a click of the mouse, the keys belong to the stage again.
  if (detail && document.activeElement.matches("button, [type=range], [type=checkbox]") && !document.querySelector("dialog[open]")) {
    document.activeElement.blur();
  }
};
onerror = (message, ...details) => notify(details.at(-1)?.message ?? message);
onunhandledrejection = ({ reason }) => notify(reason.message);

const CLICKS = {
  "add-class": addClass,
  "next-doubt": visitDoubt,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
  undo: () => step("undo"),
  redo: () => step("redo"),
  clear: () => step("clear"),
  help: KEYS["?"],
  fit,
  save,
};
for (const [id, action] of Object.entries(CLICKS)) $(id).onclick = () => action();
Object.assign($("size"), { max: RADII.length - 1, oninput: () => resize(0) });
$("opacity").oninput = draw;
$("contrast").onchange = update;

let settling;
view.onMove = () => {
  $("fit").textContent = `${Math.round(100 * view.scale)}%`;
  showCursor();
  draw();
  clearTimeout(settling);
  settling = setTimeout(update, 120);
};
new ResizeObserver(() => (view.fitted ? fit() : view.onMove())).observe($("stage"));
Object.assign(sidebar, { chooseClass, openImage });
scene.onLoad = showState;
onChange((sent) => {
  if (sent) {
    scene.written.push({ ...sent, revision: store.state.sheets[sent.image]?.revision ?? 0 });
    scene.spot = null;
  }
  showImages();
  update();
});

document.title = `${session.title} · texloom paint`;
$("title").textContent = session.title;
$("status").title = `Strokes are kept in ${session.strokes}`;
$("saved-title").textContent = `Saved ${session.model}`;
[$("segment-command").textContent, $("train-command").textContent] = session.commands;
showImages();
start();
await openImage(Math.min(Math.max(parseInt(location.hash.slice(1)) || 1, 1), session.images.length) - 1);
// A brush that is a few points wide on the screen.
$("size").value = RADII.findIndex((radius) => (2 * radius + 1) * view.scale >= 7 || radius === RADII.at(-1));
resize(0);
