// The picture, strokes and overlay of the open image: fetching them, and giving them colours.

import { element } from "/shared/shared.js";
import { call, colorOf } from "./store.js";

const MOST_DOUBT = 31;

// Keeps the latest of what `load` gives for a wish. One request is under way at a time, and wishes
// that are overtaken meanwhile are never sent.
export class Layer {
  content = null;
  error = null;
  #wish = null;
  #loaded = "null";
  #running = false;

  constructor(load, onLoad) {
    Object.assign(this, { load, onLoad });
  }

  get busy() {
    return JSON.stringify(this.#wish) !== this.#loaded;
  }

  async want(wish) {
    this.#wish = wish;
    if (this.content?.image !== wish?.image) this.content = null;
    if (this.#running) return;
    this.#running = true;
    while (this.busy) {
      const asked = this.#wish;
      try {
        const loaded = asked && { ...asked, ...(await this.load(asked)) };
        if (asked?.image === this.#wish?.image) [this.content, this.error] = [loaded, null];
      } catch (error) {
        [this.content, this.error] = [error.status === 400 ? null : this.content, error];
        if (error.status !== 400) break; // The next wish tries again.
      }
      this.#loaded = JSON.stringify(asked);
      this.onLoad();
    }
    this.#running = false;
  }
}

const part = (name, { image, box, step = 1 }, more = "") =>
  call("GET", `images/${image}/${name}?box=${box}&step=${step}${more}`);
const sizeOf = ({ box, step = 1 }) => ({ width: Math.ceil(box[2] / step), height: Math.ceil(box[3] / step) });

export async function loadPicture(wish) {
  const response = await part("picture", wish, wish.contrast ? "&contrast" : "");
  return { bitmap: await createImageBitmap(await response.blob()) };
}

export async function loadStrokes(wish) {
  return { ...sizeOf(wish), values: new Uint8Array(await (await part("strokes", wish)).arrayBuffer()) };
}

export async function loadOverlay(wish) {
  const response = await part("overlay", wish);
  const planes = new Uint8Array(await response.arrayBuffer());
  const [values, doubt] = [planes.subarray(0, planes.length / 2), planes.subarray(planes.length / 2)];
  const counts = new Uint32Array(256);
  for (let at = 0; at < values.length; at++) counts[values[at]]++;
  const share = (value) => counts[value] / Math.max(1, values.length - counts[0]);
  return { ...sizeOf(wish), ...JSON.parse(response.headers.get("X-About")), values, doubt, share };
}

const packed = (colors) => new Uint32Array(new Uint8ClampedArray(colors.flat()).buffer);
const channels = (color) => [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
const classColors = () => packed(Array.from({ length: 256 }, (_, v) => [...channels(colorOf(v)), v ? 255 : 0]));

// From a dark veil where the model is sure, through magenta, to yellow.
const DOUBT_COLORS = packed(
  Array.from({ length: MOST_DOUBT + 1 }, (_, level) => {
    const share = level / MOST_DOUBT;
    return [15 + 520 * share, 10 + 230 * share ** 2.5, 35 + 460 * share * (1 - share), 130 + 125 * share];
  }),
);

const PAINTERS = {
  classes(out, { values }) {
    const colors = classColors();
    for (let at = 0; at < out.length; at++) out[at] = colors[values[at]];
  },
  // Each side of a border gets its own class's colour. `reach` keeps the lines visible from afar.
  outlines(out, { values, width }, reach) {
    const colors = classColors();
    for (let at = 0; at < out.length; at++) {
      const right = (at % width) + reach < width ? at + reach : at;
      const below = at + reach * width < out.length ? at + reach * width : at;
      if (values[at] !== values[right]) [out[at], out[right]] = [colors[values[at]], colors[values[right]]];
      if (values[at] !== values[below]) [out[at], out[below]] = [colors[values[at]], colors[values[below]]];
    }
  },
  doubt(out, { doubt }) {
    for (let at = 0; at < out.length; at++) out[at] = DOUBT_COLORS[doubt[at]];
  },
};

// A layer's content as a canvas, which is kept until `key`, such as the classes' colours, changes.
export function colored(content, mode, key, reach = 1) {
  if (content.coloredFor !== `${mode} ${key} ${reach}`) {
    const { width, height } = content;
    const pixels = new ImageData(width, height);
    PAINTERS[mode](new Uint32Array(pixels.data.buffer), content, reach);
    content.canvas ??= element("canvas", { width, height });
    content.canvas.getContext("2d").putImageData(pixels, 0, 0);
    content.coloredFor = `${mode} ${key} ${reach}`;
  }
  return content.canvas;
}

// The squares in which the model doubts most, the worst first, none next to another.
export function leastSure({ doubt, width, height, box }, count) {
  const side = Math.max(4, Math.round(Math.sqrt(width * height) / 20));
  const across = Math.ceil(width / side);
  const sums = new Uint32Array(across * Math.ceil(height / side));
  for (let y = 0; y < height; y++) {
    const row = Math.floor(y / side) * across;
    for (let x = 0; x < width; x++) sums[row + Math.floor(x / side)] += doubt[y * width + x];
  }
  const spots = [];
  for (const cell of [...sums.keys()].filter((own) => sums[own]).sort((a, b) => sums[b] - sums[a])) {
    const x = box[0] + Math.min(width, ((cell % across) + 0.5) * side);
    const y = box[1] + Math.min(height, (Math.floor(cell / across) + 0.5) * side);
    if (spots.every((spot) => Math.hypot(spot.x - x, spot.y - y) > 2.5 * side)) spots.push({ x, y, radius: side });
    if (spots.length === count) break;
  }
  return spots;
}
