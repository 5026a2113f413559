// The brush, and moving and zooming by mouse, pen or fingers.

import { $ } from "/shared/shared.js";
import { draw, scene } from "./stage.js";
import { colorOf, sendStroke, session } from "./store.js";
import { pan, pixelAt, view, zoom } from "./view.js";

export const brush = { tool: "brush", value: 1, radius: 3, spaceHeld: false };

const down = new Map(); // Where each pressed pointer is.
let hovering = null;
let lastEnd = null;

function onStage({ clientX, clientY }) {
  const { left, top } = $("stage").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

export function showCursor() {
  const isMoving = brush.tool === "hand" || brush.spaceHeld || (down.size > 0 && !scene.drawing);
  $("stage").classList.toggle("moving", isMoving);
  $("cursor").hidden = !hovering;
  if (!hovering) return;
  const side = (2 * brush.radius + 1) * view.scale;
  const [x, y] = pixelAt(hovering).map((at, axis) => (at + 0.5) * view.scale + [view.x, view.y][axis] - side / 2);
  Object.assign($("cursor").style, { width: `${side}px`, height: `${side}px`, translate: `${x}px ${y}px` });
  $("cursor").style.setProperty("--color", brush.tool === "eraser" ? "#ffffff" : colorOf(brush.value));
}

export function finishStroke() {
  const stroke = scene.drawing;
  if (!stroke) return;
  scene.drawing = null;
  lastEnd = { image: scene.image, point: stroke.points.at(-1) };
  sendStroke(scene.image, stroke);
}

function extend(point) {
  const stroke = scene.drawing;
  if (String(point) !== String(stroke.points.at(-1))) stroke.points.push(point);
  if (stroke.points.length >= session.limits.points) {
    finishStroke();
    scene.drawing = { ...stroke, points: [point] };
  }
}

$("ink").onpointerdown = (event) => {
  document.activeElement.blur();
  $("ink").setPointerCapture(event.pointerId);
  down.set(event.pointerId, onStage(event));
  const isPenEraser = event.button === 5;
  const paints = (event.button === 0 || isPenEraser) && brush.tool !== "hand" && !brush.spaceHeld;
  scene.drawing = null; // A second finger makes a pinch of what began as a stroke.
  if (paints && down.size === 1 && scene.image !== null) {
    const from = event.shiftKey && lastEnd?.image === scene.image ? [lastEnd.point] : [];
    const value = brush.tool === "eraser" || isPenEraser ? 0 : brush.value;
    scene.drawing = { value, radius: brush.radius, points: [...from, pixelAt(onStage(event))] };
  }
  showCursor();
  draw();
};

$("ink").onpointermove = (event) => {
  const [before, now] = [down.get(event.pointerId), onStage(event)];
  hovering = event.pointerType === "touch" ? null : now;
  if (before && scene.drawing) {
    for (const each of [...(event.getCoalescedEvents?.() ?? []), event]) extend(pixelAt(onStage(each)));
    draw();
  } else if (before) {
    const other = [...down].find(([id]) => id !== event.pointerId)?.[1];
    const apart = (point) => Math.hypot(point[0] - other[0], point[1] - other[1]) || 1;
    pan((now[0] - before[0]) / down.size, (now[1] - before[1]) / down.size);
    if (other) zoom(apart(now) / apart(before), [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
  }
  if (before) down.set(event.pointerId, now);
  showCursor();
};

$("ink").onpointerup = $("ink").onpointercancel = (event) => {
  down.delete(event.pointerId);
  finishStroke();
  showCursor();
};

$("ink").onpointerleave = () => {
  hovering = null;
  showCursor();
};

$("ink").oncontextmenu = (event) => event.preventDefault();

$("ink").onwheel = (event) => {
  event.preventDefault();
  // A pinch on a touchpad comes as a wheel with Ctrl, in much smaller steps.
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
  zoom(Math.exp(-Math.max(-150, Math.min(150, pixels)) / 500), onStage(event));
};

addEventListener("pagehide", finishStroke);
