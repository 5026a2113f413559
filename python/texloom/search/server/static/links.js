// Showing, following and authoring links.

import { $, ask, element, notify } from "/shared/shared.js";
import { browse, card, chooseFile, thumbnail, upload } from "./parts.js";

const KINDS = { text: "text", url: "web ↗", image: "image" };
const form = $("authoring").querySelector("form");
let patch, target;

const changed = () => dispatchEvent(new Event("linkschange"));
export const titleOf = (link) => link.title || link.target.slice(0, 80) || `Link ${link.id}`;

function read(link) {
  const picture = () => element("img", { alt: link.target, src: `/api/links/${link.id}/picture` });
  $("reading-title").textContent = link.title || (link.kind === "image" ? titleOf(link) : "Text");
  $("document").replaceChildren(link.kind === "image" ? picture() : link.target);
  $("reading").showModal();
}
$("close").onclick = () => $("reading").close();

export function row(link, ...actions) {
  const [tag, properties] =
    link.kind === "url"
      ? ["a", { href: link.target, target: "_blank", rel: "noopener noreferrer" }]
      : ["button", { onclick: () => read(link) }];
  const detail = [link.distance?.toPrecision(2), link.title && link.target.slice(0, 200)];
  const follow = element(
    tag,
    { className: "follow", ...properties },
    element("img", { loading: "lazy", alt: "", src: thumbnail({ image: `patch-${link.id}` }) }),
    element(
      "div",
      {},
      element("span", { className: "title" }, titleOf(link)),
      element("span", { className: "muted" }, detail.filter(Boolean).join(" · ")),
    ),
    element("span", { className: "kind" }, KINDS[link.kind]),
  );
  return element("div", { className: "row" }, follow, ...actions);
}

export async function remove(link) {
  if (!confirm(`Remove the link “${titleOf(link)}” for good?`)) return;
  await ask("DELETE", `links/${link.id}`);
  changed();
}

export function author({ image, box }) {
  patch = { image, box };
  target = null;
  showKind();
  $("new-patch").src = thumbnail(patch);
  $("authoring").showModal();
  return browse($("targets"), $("target-filter"), pick);
}

function showKind() {
  $("authoring-error").textContent = "";
  for (const part of form.querySelectorAll("[data-kind]")) {
    part.hidden = part.disabled = part.dataset.kind !== form.kind.value;
  }
}

function pick(item, button) {
  target = item.image;
  for (const each of $("targets").children) each.ariaPressed = each === button;
}

function complain(error) {
  $("authoring-error").textContent = error.message;
}

export async function offerTarget(file) {
  form.kind.value = "image";
  showKind();
  await upload(file).then((item) => {
    $("targets").prepend(card(item, pick));
    $("targets").firstChild.click();
    $("targets").scrollTop = 0;
  }, complain);
}

form.querySelector("fieldset").onchange = showKind;
$("choose-target").onclick = () => chooseFile(offerTarget);
// Escape also closes the dialog, and keeps what was typed.
function finish() {
  $("authoring").close();
  form.reset();
}
$("cancel").onclick = finish;
form.onsubmit = async (event) => {
  event.preventDefault();
  const kind = form.kind.value;
  const link = { ...patch, kind, title: form.title.value, target: form[kind]?.value ?? target };
  $("save").disabled = true;
  try {
    if (link.target === null) throw new Error("Pick the image that the link leads to.");
    await ask("POST", "links", link);
    finish();
    notify("Link saved");
    changed();
  } catch (error) {
    complain(error);
  } finally {
    $("save").disabled = false;
  }
};
