// What the pages share. Text only ever enters a page as text nodes.

export const $ = (id) => document.getElementById(id);

export const counted = (count, noun, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// The response to a request. A failure is thrown, with its `status` if the server answered.
export async function request(method, path, body) {
  const options = { method, headers: { "X-Texloom": "1" } };
  if (body) options.body = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The server does not answer. Is texloom still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const ask = async (...what) => (await request(...what)).json();

let fading;
export function notify(message) {
  Object.assign($("notice"), { textContent: message, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => ($("notice").hidden = true), 2000 + 60 * message.length);
}
