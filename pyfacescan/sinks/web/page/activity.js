// One day's visits by camera and quarter of an hour. A click takes the timeline there.

import { counted, dayName, element, find, getJson, midnight, minuteOf } from "./common.js";
import { changes, filter, setFilter } from "./timeline.js";

const SLOT_MS = 15 * 60 * 1000;
const hourOf = new Intl.DateTimeFormat([], { hour: "numeric" }).format;
const panel = find("#activity");
const picker = find("input", panel);
let names = [];
let shown = null;

const chosenDay = () => midnight(filter.before ? new Date(filter.before - 1) : new Date());
const inputValue = (day) => new Date(day - day.getTimezoneOffset() * 60000).toISOString().slice(0, 10);

export async function showActivity(cameras = null) {
  names = cameras?.map((camera) => camera.name) ?? names;
  const day = chosenDay();
  const end = midnight(day, 1);
  const share = (time) => `${(100 * (time - day)) / (end - day)}%`;
  panel.style.setProperty("--now", share(Math.min(Date.now(), end)));
  const wanted = JSON.stringify([day, names, dayName(day)]);
  if (wanted === shown) return;
  if (!find(".rows", panel).children.length) draw(day, [], share); // so that the wall is laid out only once
  shown = wanted;
  try {
    const slots = await getJson("api/activity", { since: day.toISOString(), before: end.toISOString() });
    if (day.getTime() === chosenDay().getTime()) draw(day, slots, share);
  } catch (error) {
    forgetActivity();
    throw error;
  }
}

export function forgetActivity() {
  shown = null;
}

function draw(day, slots, share) {
  const most = Math.max(4, ...slots.map((slot) => slot.visits));
  const rows = [...new Set([...names, ...slots.map((slot) => slot.source)])].flatMap((source) => {
    const track = element("div", { className: "track" });
    for (const { utc, visits } of slots.filter((slot) => slot.source === source)) {
      const start = new Date(utc);
      const before = new Date(start.getTime() + SLOT_MS);
      const title = `${source}, ${minuteOf(start)} to ${minuteOf(before)}: ${counted(visits, "visit")}`;
      const onclick = () => setFilter({ source: names.length > 1 ? source : null, before: before > Date.now() ? null : before });
      const bar = element("button", { title, ariaLabel: title, tabIndex: -1, onclick });
      bar.style.left = share(start);
      bar.style.setProperty("--height", `${20 + 80 * Math.sqrt(visits / most)}%`);
      track.append(bar);
    }
    return [element("span", { textContent: source, title: source }), track];
  });
  find(".rows", panel).replaceChildren(...rows);
  const hours = [0, 3, 6, 9, 12, 15, 18, 21].map((hour) => {
    const time = new Date(day.getFullYear(), day.getMonth(), day.getDate(), hour);
    const label = element("span", { textContent: hourOf(time) });
    label.style.left = share(time);
    return label;
  });
  find(".hours", panel).replaceChildren(...hours);
  const total = slots.reduce((sum, slot) => sum + slot.visits, 0);
  find("h2", panel).replaceChildren(dayName(day), element("small", { textContent: counted(total, "visit") }));
  picker.max = inputValue(new Date());
  if (document.activeElement !== picker) picker.value = inputValue(day);
  find(".later", panel).disabled = midnight(day, 1) > Date.now();
}

function goTo(day) {
  const end = midnight(day, 1);
  setFilter({ before: end <= Date.now() ? end : null });
}

find(".earlier", panel).addEventListener("click", () => goTo(midnight(chosenDay(), -1)));
find(".later", panel).addEventListener("click", () => goTo(midnight(chosenDay(), 1)));
picker.addEventListener("change", () => {
  const day = picker.value ? new Date(`${picker.value}T12:00`) : new Date();
  if (day.getFullYear() > 1970) goTo(day); // the year is still being typed otherwise
});
changes.addEventListener("filter", () => showActivity().catch(() => {}));
changes.addEventListener("visit", forgetActivity);
