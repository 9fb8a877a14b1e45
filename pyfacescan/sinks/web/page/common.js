// Text from the server enters the page through textContent and attributes alone.

export const find = (selector, within = document) => within.querySelector(selector);
export const fromTemplate = (id) => find(`#${id}`).content.firstElementChild.cloneNode(true);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
// Animation frames do not come in a hidden tab, so nothing is asked for then.
export const visible = () => new Promise(requestAnimationFrame);
export const counted = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const storedToken = () => sessionStorage.token ?? localStorage.token;

export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

export async function get(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  const headers = storedToken() ? { Authorization: `Bearer ${storedToken()}` } : {};
  const response = await fetch(`${path}?${new URLSearchParams(given)}`, { headers, signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export const getJson = async (path, parameters) => (await get(path, parameters)).json();

// What is open stands in the address, so that a link can name it and the back button closes it.
export const linkTo = (key, value) => `#${new URLSearchParams({ [key]: value })}`;
export const opened = (key) => new URLSearchParams(location.hash.slice(1)).get(key);

let cameFromOverview = false;
addEventListener("hashchange", ({ oldURL }) => {
  cameFromOverview = Boolean(location.hash) && (cameFromOverview || !new URL(oldURL).hash);
});

export function closeOpened() {
  if (cameFromOverview) history.back();
  else location.replace("#");
}

export function midnight(date, days = 0) {
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + days);
}

export function dayName(date) {
  const now = new Date();
  const day = midnight(date).getTime();
  if (day === midnight(now).getTime()) return "Today";
  if (day === midnight(now, -1).getTime()) return "Yesterday";
  const year = date.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString([], { weekday: "long", day: "numeric", month: "long", year });
}

export const minuteOf = new Intl.DateTimeFormat([], { timeStyle: "short" }).format;
export const secondOf = new Intl.DateTimeFormat([], { timeStyle: "medium" }).format;

export function lengthOf({ duration, state }) {
  if (state === "open") return "here now";
  const seconds = Math.max(1, Math.round(duration));
  const minutes = Math.round(seconds / 60);
  const length = seconds < 90 ? `${seconds} s` : minutes < 90 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
  return state === "interrupted" ? `≥ ${length}` : length;
}
