// Visits by day, newest first. It holds one unbroken run of them, from `filter.before` back to the last page fetched.

import { dayName, element, find, fromTemplate, getJson, lengthOf, linkTo, midnight, minuteOf } from "./common.js";

const PAGE = 60;
// These come with their pictures in one answer, since a request costs the browser more than a picture does.
const FIRST_PAGE = 28;
// A page may stay open for months.
const MOST_CARDS = 600;
const days = find("#days");
const more = find("#more");
const chips = find("#timeline nav");
const scroller = find("#timeline .scroller");

export const changes = new EventTarget();
export const filter = { source: null, before: null };
let cards = [];
let next = null;
let revision = null;
let loading = null;
let generation = 0;
let ending = { none: "", some: "" };

const isNewer = (a, b) => a.utc > b.utc || (a.utc === b.utc && a.visit > b.visit);
const indexOf = (id) => cards.findIndex((card) => card.visit.visit === id);
const announce = (type, detail) => changes.dispatchEvent(new CustomEvent(type, { detail }));

export function setFilter(wanted) {
  Object.assign(filter, wanted);
  markFilter();
  scroller.scrollTop = 0;
  announce("filter");
  return reload().catch(() => {});
}

export function reload() {
  generation++;
  revision = loading = next = null;
  return fetchPage();
}

// Fetch what has changed since the last call.
export async function follow() {
  await loading;
  if (revision === null) return reload();
  const asked = generation;
  const answer = await getJson("api/visits", { changed: revision, limit: PAGE });
  if (asked !== generation) return;
  const isFarBehind = answer.visits.length === PAGE;
  if (isFarBehind || answer.revision < revision) {
    announce("visit", {});
    return reload();
  }
  revision = answer.revision;
  for (const visit of answer.visits) {
    const isWanted = (filter.source ?? visit.source) === visit.source && !(filter.before && new Date(visit.utc) >= filter.before);
    if (isWanted && !(next && isNewer(cards.at(-1).visit, visit))) place(visit, true);
    announce("visit", visit);
  }
  if (cards.length > MOST_CARDS && !scroller.scrollTop && !scrollY) return reload();
  finish();
}

export async function neighbour(id, step) {
  if (step > 0 && indexOf(id) === cards.length - 1 && next) await fetchPage();
  return indexOf(id) < 0 ? undefined : cards[indexOf(id) + step]?.visit;
}

export function describeTimeline({ cameras, history }) {
  const names = cameras.length > 1 ? [null, ...cameras.map((camera) => camera.name)] : [null];
  if (JSON.stringify(names) !== chips.dataset.names) {
    chips.dataset.names = JSON.stringify(names);
    chips.replaceChildren(
      ...names.map((source) =>
        element("button", {
          source,
          textContent: source ?? "All visits",
          title: source ?? "",
          onclick: () => setFilter({ source }),
        }),
      ),
    );
    markFilter();
  }
  const forgets = history ? "" : "These are this run's latest visits. --history keeps them all.";
  const none = cameras.some((camera) => camera.track) ? "No visits yet." : "Visits need tracking, which is off.";
  ending = { none, some: forgets };
  finish();
}

function markFilter() {
  for (const chip of chips.children) chip.ariaPressed = chip.source === filter.source;
  find("#latest").hidden = !filter.before;
}

function fetchPage() {
  const asked = generation;
  const size = revision === null ? { limit: FIRST_PAGE, inline: FIRST_PAGE } : { limit: PAGE, page: next };
  const parameters = { source: filter.source, before: filter.before?.toISOString(), ...size };
  loading ??= getJson("api/visits", parameters)
    .then((answer) => {
      if (asked !== generation) return;
      if (revision === null) {
        cards = [];
        days.replaceChildren();
      }
      revision ??= answer.revision;
      next = answer.next;
      for (const visit of answer.visits) place(visit, false);
      finish();
      // Observing afresh reports again if the end is still in view.
      nearEnd.unobserve(more);
      nearEnd.observe(more);
    })
    .finally(() => {
      if (asked === generation) loading = null;
    });
  return loading;
}

function place(visit, isNews) {
  let card = cards[indexOf(visit.visit)];
  if (!card) {
    card = fromTemplate("card");
    card.classList.toggle("news", isNews);
    const older = cards.findIndex((other) => isNewer(visit, other.visit));
    const section = sectionFor(new Date(visit.utc));
    section.insertBefore(card, cards[older]?.parentElement === section ? cards[older] : null);
    cards.splice(older < 0 ? cards.length : older, 0, card);
  }
  card.visit = visit;
  card.href = linkTo("visit", visit.visit);
  card.dataset.state = visit.state;
  card.classList.toggle("has-clip", Boolean(visit.clip));
  const picture = find("img", card);
  if (visit.jpeg) picture.src = `data:image/jpeg;base64,${visit.jpeg}`;
  else if (visit.picture) Object.assign(picture, { loading: "lazy", src: versioned(visit.picture, visit) });
  Object.assign(find("time", card), { dateTime: visit.utc, textContent: minuteOf(new Date(visit.utc)) });
  find(".source", card).textContent = card.title = visit.source;
  find(".length", card).textContent = lengthOf(visit);
}

// The address changes when a better picture has come.
export const versioned = (address, visit) => `${address}?at=${visit.best?.time}`;

function sectionFor(date) {
  const day = midnight(date).getTime();
  let section = [...days.children].find((other) => other.day <= day);
  if (section?.day !== day) section = days.insertBefore(Object.assign(fromTemplate("day"), { day }), section ?? null);
  return find(".cards", section);
}

function finish() {
  for (const section of days.children) find("h3", section).textContent = dayName(new Date(section.day));
  const none = filter.before ? "No visits before this time." : ending.none;
  more.textContent = next || revision === null ? "" : cards.length ? ending.some : none;
}

const nearEnd = new IntersectionObserver(
  (entries) => entries.at(-1).isIntersecting && next && fetchPage().catch(() => {}),
  { rootMargin: "200px", scrollMargin: "200px" },
);
find("#latest").addEventListener("click", () => setFilter({ before: null }));
