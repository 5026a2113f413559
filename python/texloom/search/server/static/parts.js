// What the page's parts share. Text only ever enters the page as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export async function ask(method, path, body) {
  const request = { method, headers: { "X-Texloom": "1" } };
  if (body) request.body = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`/api/${path}`, request).catch(() => {
    throw new Error("The server does not answer. Is texloom serve still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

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

let fading;
export function notify(message) {
  Object.assign($("notice"), { textContent: message, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => ($("notice").hidden = true), 2000 + 60 * message.length);
}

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
