// The query, its rectangle, and the three tabs.

import { $, ask, counted, element, notify } from "/shared/shared.js";
import { author, offerTarget, remove, row, titleOf } from "./links.js";
import { about, browse, card, chooseFile, upload } from "./parts.js";

const MATCHES_A_PAGE = 30;
const LEAST_DRAG = 6;
let query, size, wanted, latest;

function showTab(name) {
  for (const tab of document.querySelectorAll("[data-tab]")) tab.ariaCurrent = tab.dataset.tab === name;
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = part.dataset.for !== name;
  document.querySelector("main").scrollTop = 0;
}

// The query changes only when its answer has come, so that a refused one leaves the last in place.
async function search(asked, k = MATCHES_A_PAGE) {
  const mine = (latest = {});
  $("matches").classList.add("busy");
  try {
    const found = await ask("POST", "search", { ...asked, k, distinct: $("distinct").checked });
    if (mine !== latest) return false;
    [query, size, wanted] = [asked, [found.width, found.height], k];
    showMatches(found.matches);
    showFollowed(found.links);
    return true;
  } finally {
    if (mine === latest) {
      $("matches").classList.remove("busy");
      if (query) showQuery();
    }
  }
}

async function visit({ image, name, box }) {
  if (!(await search({ image, name, box }))) return;
  history.pushState(query, "");
  showTab("matches");
  scrollTo(0, 0);
}

function showQuery() {
  const [source, box] = [`/pictures/${query.image}?full`, query.box];
  if ($("query-picture").getAttribute("src") !== source) $("query-picture").src = source;
  $("stage").style.setProperty("--aspect", size[0] / size[1]);
  $("query-name").textContent = query.name;
  $("query-hint").textContent = box
    ? `${box[2]} × ${box[3]} at ${box[0]}, ${box[1]}, of ${size.join(" × ")}`
    : `${size.join(" × ")} · drag a rectangle to search by a part`;
  $("invitation").hidden = true;
  $("query").hidden = document.querySelector("[data-tab=matches]").disabled = false;
  $("whole").disabled = !box;
  drawRectangle(box);
}

function showMatches(matches) {
  const cards = matches.map((match, place) => {
    const where = match.box ? ` · at ${match.box[0]}, ${match.box[1]}` : "";
    const distance = Number(match.distance.toPrecision(3));
    const detail = element("span", { className: "muted" }, distance + where);
    return card(match, visit, element("b", {}, place + 1), detail);
  });
  $("matches").replaceChildren(...cards);
  $("more-matches").classList.toggle("unavailable", matches.length < wanted);
}

function showFollowed(links) {
  const [similar, distant] = [true, false].map((kept) => links.filter((l) => l.similar === kept));
  const none = element("p", { className: "muted" }, "None is on a similar texture.");
  $("followed").replaceChildren(...(similar.length ? similar.map((link) => row(link)) : [none]));
  $("distant").replaceChildren(...distant.map((link) => row(link)));
  $("distant-section").firstElementChild.textContent = `${counted(distant.length, "link")} further off`;
  $("distant-section").hidden = !distant.length;
  $("followed-section").hidden = !links.length;
}

async function showLinks() {
  const { links } = await ask("GET", "links");
  const rows = links.map((link) => {
    const patch = { image: `patch-${link.id}`, name: titleOf(link) };
    return row(
      link,
      element("button", { onclick: () => visit(patch) }, "Find similar"),
      element("button", { onclick: () => remove(link) }, "Remove"),
    );
  });
  $("links").replaceChildren(...rows);
  $("link-count").textContent = links.length || "";
  return links;
}

function drawRectangle(box) {
  $("rectangle").hidden = !box;
  if (!box) return;
  const [left, top, width, height] = box.map((length, n) => `${(100 * length) / size[n % 2]}%`);
  Object.assign($("rectangle").style, { left, top, width, height });
}

function pixelAt(event) {
  const { x, y, width, height } = $("query-picture").getBoundingClientRect();
  const shares = [(event.clientX - x) / width, (event.clientY - y) / height];
  return shares.map((share, axis) => Math.round(Math.min(1, Math.max(0, share)) * size[axis]));
}

$("stage").onpointerdown = (down) => {
  if (down.button) return;
  const [stage, [x0, y0]] = [$("stage"), pixelAt(down)];
  const boxTo = ([x, y]) => [Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)];
  stage.setPointerCapture(down.pointerId);
  stage.onpointermove = (move) => drawRectangle(boxTo(pixelAt(move)));
  stage.onpointerup = stage.onpointercancel = (up) => {
    stage.onpointermove = stage.onpointerup = stage.onpointercancel = null;
    const drag = Math.min(Math.abs(up.clientX - down.clientX), Math.abs(up.clientY - down.clientY));
    if (up.type === "pointercancel" || drag < LEAST_DRAG) return drawRectangle(query.box);
    return visit({ ...query, box: boxTo(pixelAt(up)) });
  };
};

async function take(file) {
  if (file) await ($("authoring").open ? offerTarget(file) : visit(await upload(file)));
}

addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  document.body.classList.remove("dropping");
  take(event.dataTransfer.files[0]);
});
addEventListener("paste", (event) => {
  // A word processor copies a picture of its text along with the text.
  const typing = event.target.closest?.("input, textarea") && event.clipboardData.getData("text");
  if (!typing) take(event.clipboardData.files[0]);
});
addEventListener("popstate", async ({ state }) => {
  showTab(state && (await search(state)) ? "matches" : "collection");
});
addEventListener("linkschange", async () => {
  const patches = (await showLinks()).map((link) => `patch-${link.id}`);
  if (query?.image.startsWith("patch") && !patches.includes(query.image)) location.reload();
  else if (query) await search(query, wanted);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  notify(event.reason.message);
});

for (const tab of document.querySelectorAll("[data-tab]")) tab.onclick = () => showTab(tab.dataset.tab);
$("invitation").onclick = $("choose").onclick = () => chooseFile(take);
$("whole").onclick = () => visit({ ...query, box: null });
$("author").onclick = () => author(query);
$("distinct").onchange = () => search(query);
$("more-matches").onclick = () => search(query, wanted + MATCHES_A_PAGE);

const tiles = about.tiles && `tiles of ${about.tiles}`;
document.title = `${about.name} · texloom`;
$("index-name").textContent = about.name;
$("index-about").textContent = [counted(about.images, "image"), tiles, about.descriptor].filter(Boolean).join(" · ");
$("distinct-choice").classList.toggle("unavailable", !about.tiles);
showTab("collection");
browse($("collection"), $("filter"), visit);
showLinks();
