// Which part of the image is on the stage. A box is [x, y, width, height], in the image's pixels.

import { $ } from "/shared/shared.js";

const MARGIN = { side: 20, bars: 66 };
const MOST_ZOOM = 40;

export const view = { width: 1, height: 1, scale: 1, x: 0, y: 0, fitted: true, onMove() {} };

const stage = () => [$("stage").clientWidth, $("stage").clientHeight];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function fittingScale() {
  const [width, height] = stage();
  const room = [width - 2 * MARGIN.side, height - 2 * MARGIN.bars].map((side) => Math.max(side, 50));
  return Math.min(room[0] / view.width, room[1] / view.height, MOST_ZOOM);
}

// Some of the image always stays in sight.
function place(scale, x, y, fitted = false) {
  const [width, height] = stage();
  x = clamp(x, 60 - view.width * scale, width - 60);
  y = clamp(y, 60 - view.height * scale, height - 60);
  Object.assign(view, { scale, x, y, fitted });
  view.onMove();
}

export function centre(x, y, scale, fitted) {
  const [width, height] = stage();
  place(scale, width / 2 - x * scale, height / 2 - y * scale, fitted);
}

export const fit = () => centre(view.width / 2, view.height / 2, fittingScale(), true);
export const pan = (across, down) => place(view.scale, view.x + across, view.y + down);
export const closeUp = (x, y) => centre(x, y, Math.min(MOST_ZOOM, Math.max(view.scale, 2 * fittingScale(), 1)));

export function zoom(factor, [x, y] = stage().map((side) => side / 2)) {
  const scale = clamp(view.scale * factor, Math.min(1, fittingScale() / 2), MOST_ZOOM);
  place(scale, x - ((x - view.x) * scale) / view.scale, y - ((y - view.y) * scale) / view.scale);
}

export const pixelAt = ([x, y]) => [(x - view.x) / view.scale, (y - view.y) / view.scale].map(Math.floor);
export const whole = () => [0, 0, view.width, view.height];

// What is in sight, grown to multiples of `grid`, so that a small move needs nothing new.
export function visible(grid) {
  const [left, top] = pixelAt([0, 0]).map((at) => Math.max(0, Math.floor(at / grid) * grid));
  const [right, bottom] = pixelAt(stage()).map((at) => Math.ceil((at + 1) / grid) * grid);
  return [left, top, Math.min(right, view.width) - left, Math.min(bottom, view.height) - top];
}

// At most `side` pixels each way, round the middle of the stage.
export function middle(side) {
  const at = pixelAt(stage().map((length) => length / 2));
  const sides = [view.width, view.height].map((length) => Math.min(side, length));
  const corner = [view.width, view.height].map((length, axis) =>
    clamp(Math.round((at[axis] - side / 2) / 256) * 256, 0, length - sides[axis]),
  );
  return [...corner, ...sides];
}
