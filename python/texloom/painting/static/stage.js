// The open image on its two canvases: the picture with the overlay, and above them the strokes.

import { $ } from "/shared/shared.js";
import { Layer, colored, loadOverlay, loadPicture, loadStrokes } from "./layers.js";
import { canTrain, colorOf, session, store } from "./store.js";
import { middle, view, visible, whole } from "./view.js";

// A larger image is held at a lower resolution, with the part in sight in more detail.
const WHOLE_SIDE = 2048;

export const scene = {
  image: null,
  mode: "classes",
  bare: false,
  drawing: null, // The stroke under the pointer.
  spot: null, // A place that is pointed out.
  written: [], // Strokes that the server has, but the layer of strokes has not yet.
  onLoad() {},
};

const loaded = () => {
  draw();
  scene.onLoad();
};
export const layers = {
  picture: new Layer(loadPicture, loaded),
  detail: new Layer(loadPicture, loaded),
  strokes: new Layer(loadStrokes, loaded),
  overlay: new Layer(loadOverlay, loaded),
};

export function fetchLayers() {
  const { image } = scene;
  if (image === null) return Object.values(layers).forEach((layer) => layer.want(null));
  const contrast = $("contrast").checked;
  const all = { image, box: whole(), step: Math.ceil(Math.max(view.width, view.height) / WHOLE_SIDE) };
  const step = Math.max(1, Math.floor(1 / view.scale));
  const near = step < all.step ? { image, box: visible(128 * step), step } : null;
  layers.strokes.want({ ...(near ?? all), revision: store.state.sheets[image]?.revision ?? 0 });
  layers.picture.want({ ...all, contrast });
  layers.detail.want(near && { ...near, contrast });
  // Strokes that are still on their way would make this overlay stale at once.
  if (store.waiting.length && layers.overlay.content?.image === image) return;
  const isWanted = canTrain() && scene.mode !== "off";
  layers.overlay.want(isWanted ? { image, box: middle(session.limits.overlay), revision: store.state.revision } : null);
}

let isRequested = false;
export function draw() {
  if (!isRequested) requestAnimationFrame(drawFrame);
  isRequested = true;
}

// Without a graphics card a canvas is slow to draw, so each is drawn only if what it shows differs.
function drawFrame() {
  isRequested = false;
  const colors = store.state.classes.map((own) => own.value + own.color).join();
  const [picture, detail, strokes, overlay] = Object.values(layers).map((layer) => layer.content);
  scene.written = scene.written.filter((own) => own.image === scene.image && own.revision > (strokes?.revision ?? 0));
  const sent = [...scene.written, ...store.waiting].filter((own) => own.image === scene.image);
  const early = [...sent.map((own) => own.body), scene.drawing].filter((stroke) => stroke?.points);
  const both = [colors, view.scale, view.x, view.y, $("stage").clientWidth, $("stage").clientHeight, devicePixelRatio];
  const display = [scene.mode, scene.bare, scene.spot, $("opacity").value];
  if (differs("picture", [...both, ...display, picture, detail, overlay])) drawPicture(cleared($("picture")), colors);
  if (differs("ink", [...both, strokes, ...early.flatMap(({ points }) => [points, points.length])])) {
    const context = cleared($("ink"));
    if (strokes) put(context, colored(strokes, "classes", colors), strokes);
    for (const stroke of early) drawStroke(context, stroke);
  }
}

const shown = {};
function differs(canvas, parts) {
  const before = shown[canvas];
  shown[canvas] = parts;
  return before?.length !== parts.length || parts.some((part, place) => part !== before[place]);
}

// A context that draws in the image's pixels, and nowhere outside it.
function cleared(canvas) {
  const ratio = devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.reset();
  context.setTransform(ratio * view.scale, 0, 0, ratio * view.scale, ratio * view.x, ratio * view.y);
  context.rect(...whole());
  context.clip();
  return context;
}

function put(context, source, { box, step = 1 }) {
  context.imageSmoothingEnabled = view.scale * step < 3;
  context.drawImage(source, box[0], box[1], source.width * step, source.height * step);
}

function drawPicture(context, colors) {
  for (const { content } of [layers.picture, layers.detail]) if (content) put(context, content.bitmap, content);
  const overlay = layers.overlay.content;
  if (!overlay || scene.bare || scene.mode === "off") return;
  const opacity = $("opacity").valueAsNumber;
  const reach = scene.mode === "outlines" ? Math.ceil(2 / view.scale) : 1;
  context.globalAlpha = Math.min(1, opacity + { classes: 0, outlines: 0.6, doubt: 0.3 }[scene.mode]);
  put(context, colored(overlay, scene.mode, colors, reach), overlay);
  context.globalAlpha = 1;
  if (String(overlay.box) !== String(whole())) outline(context, () => context.rect(...overlay.box));
  const { spot } = scene;
  if (spot) outline(context, () => context.arc(spot.x, spot.y, spot.radius, 0, 2 * Math.PI));
}

function outline(context, trace) {
  for (const [strokeStyle, width] of [["#000a", 4], ["#fff", 2]]) {
    Object.assign(context, { strokeStyle, lineWidth: width / view.scale });
    context.beginPath();
    trace();
    context.stroke();
  }
}

function drawStroke(context, { value, radius, points }) {
  context.globalCompositeOperation = value ? "source-over" : "destination-out";
  Object.assign(context, { strokeStyle: colorOf(value), lineWidth: 2 * radius + 1, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  context.moveTo(points[0][0] + 0.499, points[0][1] + 0.5); // A single point still has a length.
  for (const [x, y] of points) context.lineTo(x + 0.5, y + 0.5);
  context.stroke();
}
