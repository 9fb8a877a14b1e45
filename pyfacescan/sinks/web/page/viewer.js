// One visit: its best picture, and its clip from the moment that it starts.

import { closeOpened, dayName, find, getJson, lengthOf, linkTo, opened, secondOf, sleep } from "./common.js";
import { changes, neighbour, versioned } from "./timeline.js";

// A clip is written a second at a time, so a new one is empty at first.
const RETRY_MS = 1000;
const RETRIES = 3;
const dialog = find("#viewer");
const video = find("video", dialog);
const picture = find("img", dialog);
const note = find(".note", dialog);
const saveClip = find(".save-clip", dialog);
let shown = null;
let retries = 0;
let mayStream = true;
let loadedBytes = null;

export async function showOpenedVisit() {
  const id = opened("visit");
  if (id === (shown?.visit ?? null)) return;
  shown = id && { visit: id };
  retries = 0;
  mayStream = true;
  stop();
  if (!id) return dialog.close();
  let visit;
  try {
    visit = await getJson(`api/visits/${encodeURIComponent(id)}`);
  } catch (error) {
    visit = { visit: id, trouble: error.status ? error.message : "pyfacescan does not answer." };
  }
  if (opened("visit") !== id) return;
  show(visit);
  if (!dialog.open) dialog.showModal();
}

function show(visit) {
  const hadClip = shown.clip;
  shown = visit;
  const start = new Date(visit.utc);
  const interrupted = visit.state === "interrupted" ? " (pyfacescan stopped during it)" : "";
  find("h2", dialog).textContent = visit.source ?? "Visit";
  find(".when", dialog).textContent = visit.utc ? `${dayName(start)}, ${secondOf(start)} · ${lengthOf(visit)}${interrupted}` : "";
  showPicture(visit.snapshot ?? visit.picture);
  for (const [button, step] of [[".newer", -1], [".older", 1]]) {
    neighbour(visit.visit, step).then((other) => (find(button, dialog).disabled = !other), () => {});
  }
  if (hadClip) return;
  saveClip.hidden = !visit.clip;
  if (visit.clip) play();
  else withoutVideo(visit.trouble ?? "This visit has no clip.");
}

function showPicture(address) {
  const link = find(".save-picture", dialog);
  picture.hidden = link.hidden = !address;
  if (address) picture.src = link.href = versioned(address, shown);
}

// Loaded afresh each time, since the clip may have grown.
async function play(from = shown.clip_time ?? 0) {
  const { visit, clip } = shown;
  dialog.classList.add("playing");
  note.textContent = "";
  saveClip.href = clip;
  const response = await askAboutClip();
  if (shown?.visit !== visit) return;
  loadedBytes = bytesOf(response);
  const streams = mayStream && response?.headers.has("X-Unindexed");
  video.src = `${clip}?at=${Date.now()}${streams ? "&stream" : `#t=${from}`}`;
  video.play().catch(() => {}); // a failure comes as an "error" too, and a refusal to autoplay leaves the controls
}

const isStreaming = () => video.src.endsWith("&stream");
const askAboutClip = () => fetch(shown.clip, { method: "HEAD" }).catch(() => null);
const bytesOf = (response) => (response?.ok ? Number(response.headers.get("Content-Length")) : null);

// The browser stops where the clip ended when it was loaded.
async function playOnIfGrown() {
  const { currentSrc, currentTime } = video;
  await sleep(RETRY_MS);
  const isStillThere = () => video.ended && video.currentSrc === currentSrc;
  // A stream can only start over, which is worth it while there is more of the visit to see.
  if (!isStillThere() || (isStreaming() && shown.state !== "open")) return;
  const hasGrown = bytesOf(await askAboutClip()) > loadedBytes;
  if (!isStillThere()) return;
  if (hasGrown) play(Math.max(currentTime, shown.clip_time ?? 0));
  else if (shown.state === "open") playOnIfGrown();
}

function stop() {
  video.removeAttribute("src");
  video.load();
}

function withoutVideo(why) {
  stop();
  dialog.classList.remove("playing");
  note.textContent = why;
}

async function explainFailure() {
  const { visit, clip, clip_time: seconds } = shown ?? {};
  if (!clip) return;
  if (isStreaming()) {
    mayStream = false; // some browsers play only what they can seek in
    return play();
  }
  const response = await askAboutClip();
  const mayBeEmpty = response?.ok && shown?.state === "open" && retries++ < RETRIES;
  if (mayBeEmpty) await sleep(RETRY_MS);
  if (shown?.visit !== visit) return;
  if (mayBeEmpty) return play();
  saveClip.hidden = !response?.ok;
  const place = `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  if (response?.ok) withoutVideo(`This browser cannot play the clip. In the download, the visit starts at ${place}.`);
  else withoutVideo(response?.status === 404 ? "The clip has been deleted or moved." : "The clip cannot be fetched.");
}

async function move(step) {
  const visit = await neighbour(shown.visit, step);
  if (visit) location.replace(linkTo("visit", visit.visit));
}

video.addEventListener("error", explainFailure);
video.addEventListener("ended", playOnIfGrown);
// A browser that lacks only the video's codec plays the sound, and reports no error.
video.addEventListener("loadedmetadata", () => video.videoWidth || explainFailure());
picture.addEventListener("error", () => showPicture(picture.src.includes("/snapshot?") ? shown?.picture : null));
find(".replay", dialog).addEventListener("click", () => play());
find(".newer", dialog).addEventListener("click", () => move(-1));
find(".older", dialog).addEventListener("click", () => move(1));
find(".close", dialog).addEventListener("click", () => dialog.close());
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => opened("visit") && !dialog.open && closeOpened());
addEventListener("keydown", ({ key, target }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step && dialog.open && target !== video) move(step);
});
addEventListener("hashchange", showOpenedVisit);
changes.addEventListener("visit", ({ detail }) => dialog.open && detail.visit === shown?.visit && show(detail));
