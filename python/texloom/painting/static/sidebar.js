// The lists of classes and of images.

import { $, counted, element } from "/shared/shared.js";
import { brush } from "./pointer.js";
import { layers } from "./stage.js";
import { change, colorOf, session, store } from "./store.js";

export const sidebar = { chooseClass() {}, openImage() {} };

const rows = new Map(); // By value. They are kept, so that news never interrupts typing.
const classOf = (value) => store.state.classes.find((own) => own.value === value);

function newRow(value) {
  const edit = (changes) => change("PATCH", `classes/${value}`, changes).finally(showClasses);
  const color = element("input", { type: "color", ariaLabel: "Colour", title: "Change the colour" });
  color.onchange = () => edit({ color: color.value }).finally(() => color.blur());
  const name = element("input", { className: "name", ariaLabel: "Name", maxLength: 100, spellcheck: false });
  name.onfocus = () => name.select();
  name.onchange = () => name.value.trim() && edit({ name: name.value });
  name.onkeydown = ({ key }) => {
    if (key === "Escape") name.value = classOf(value).name;
    if (key === "Escape" || key === "Enter") name.blur();
  };
  const remove = element("button", { className: "remove", title: "Remove this class", ariaLabel: "Remove" }, "×");
  remove.onclick = (event) => {
    event.stopPropagation();
    removeClass(classOf(value));
  };
  const [share, key] = [element("span", { className: "share" }), element("kbd", {})];
  const row = element("li", { onclick: () => sidebar.chooseClass(value) }, color, name, share, remove, key);
  return { row, color, name, share, key };
}

function removeClass({ value, name, pixels }) {
  $("remove").onclick = () => change("DELETE", `classes/${value}`);
  if (!pixels) return $("remove").onclick();
  $("removing-title").textContent = `Remove ${name}?`;
  $("removing").showModal();
}

export async function addClass() {
  const { added } = await change("POST", "classes");
  sidebar.chooseClass(added);
  rows.get(added).name.focus();
}

export function showClasses() {
  const { classes } = store.state;
  if (String([...rows.keys()]) !== String(classes.map((own) => own.value))) {
    const kept = classes.map(({ value }) => [value, rows.get(value) ?? newRow(value)]);
    rows.clear();
    for (const [value, parts] of kept) rows.set(value, parts);
    $("classes").replaceChildren(...kept.map(([, parts]) => parts.row));
  }
  const overlay = layers.overlay.content;
  classes.forEach((own, place) => {
    const { row, color, name, share, key } = rows.get(own.value);
    row.ariaCurrent = own.value === brush.value;
    row.style.setProperty("--color", own.color);
    for (const [input, value] of [[color, own.color], [name, own.name]]) {
      if (document.activeElement !== input) input.value = value;
    }
    share.textContent = overlay && own.pixels ? `${(100 * overlay.share(own.value)).toFixed(1)}%` : "";
    share.title = `Its share of the overlay. ${counted(own.pixels, "pixel")} painted in all`;
    Object.assign(key, { textContent: place + 1, hidden: place > 8 });
  });
}

// A card shows its file's name, and its folder too if another image has that name.
const fileName = (name) => name.split("/").pop();
const uses = new Map();
for (const name of session.images.map(fileName)) uses.set(name, (uses.get(name) ?? 0) + 1);
const onerror = ({ target }) => target.classList.add("unreadable");

const cards = session.images.map((name, image) =>
  element(
    "button",
    { title: name, onclick: () => sidebar.openImage(image) },
    element("img", { loading: "lazy", alt: "", draggable: false, src: `/api/images/${image}/thumbnail`, onerror }),
    element("span", {}, uses.get(fileName(name)) > 1 ? name.split("/").slice(-2).join("/") : fileName(name)),
    element("div", { className: "dots" }),
  ),
);
for (const card of cards) $("images").append(card);

export function markOpenImage(image) {
  $("images").querySelector("[aria-current]")?.removeAttribute("aria-current");
  cards[image].ariaCurrent = true;
  cards[image].scrollIntoView({ block: "nearest" });
}

let marked = "";
export function showImages() {
  const sheets = Object.entries(store.state.sheets);
  const marks = JSON.stringify(sheets.map(([image, { values }]) => [image, values.map(colorOf)]));
  if (marks === marked) return;
  marked = marks;
  for (const [image, { values }] of sheets) {
    const dots = values.map(() => element("i", {}));
    dots.forEach((dot, place) => (dot.style.background = colorOf(values[place])));
    cards[image].lastChild.replaceChildren(...dots);
  }
  const painted = sheets.filter(([, sheet]) => sheet.values.length).length;
  $("images-heading").textContent = `${counted(cards.length, "image")}${painted ? `, ${painted} painted` : ""}`;
}
