// What the page's parts share.

import { $, ask, element } from "/shared/shared.js";

export const about = await ask("GET", "index");

export async function upload(file) {
  if (file.size > about.upload_limit) {
    throw new Error(`${file.name} is over ${about.upload_limit / 1e6} MB, the limit`);
  }
  const { image } = await ask("POST", `uploads?name=${encodeURIComponent(file.name)}`, file);
  return { image, name: file.name };
}

export function chooseFile(use) {
  $("file").value = "";
  $("file").onchange = () => $("file").files.length && use($("file").files[0]);
  $("file").click();
}

export const thumbnail = ({ image, box }) => `/pictures/${image}${box ? `?box=${box}` : ""}`;

export function card(item, choose, ...details) {
  const onerror = ({ target }) => (target.alt = "Moved, deleted or changed: run texloom index");
  return element(
    "button",
    { type: "button", className: "card", title: item.name, onclick: (e) => choose(item, e.currentTarget) },
    element("img", { loading: "lazy", alt: "", draggable: false, onerror, src: thumbnail(item) }),
    element("span", {}, item.name.split(/[/\\]/).pop()),
    ...details,
  );
}

// Fills `grid` with the files that match `filter`, a page at a time as its end comes into view.
export function browse(grid, filter, choose) {
  let latest, shown;
  const end = new IntersectionObserver(
    (seen) => seen.some((entry) => entry.isIntersecting) && load(shown),
  );
  async function load(start) {
    end.disconnect();
    const mine = (latest = {});
    const page = await ask("GET", `files?start=${start}&filter=${encodeURIComponent(filter.value)}`);
    if (mine !== latest) return;
    grid[start ? "append" : "replaceChildren"](...page.files.map((file) => card(file, choose)));
    shown = start + page.files.length;
    if (page.more) end.observe(grid.lastChild);
  }
  filter.oninput = () => load(0);
  return load(0);
}
