// Asks once a second how things are, and for the token when it is needed.

import { forgetActivity, showActivity } from "./activity.js";
import { showCameras, showCamerasUnknown } from "./cameras.js";
import { Refusal, counted, element, find, getJson, sleep, storedToken, visible } from "./common.js";
import { describeTimeline, follow, reload } from "./timeline.js";
import { showOpenedVisit } from "./viewer.js";

const STATUS_MS = 1000;
const login = find("#login");
const health = find("#health");
let run = null;

function troubleOf({ source, name, state, reason, lost }) {
  const label = `${source ? `${source}: ` : ""}--${name}`;
  if (state !== "ok") return `${label} is ${state}: ${reason}${lost ? ` (${lost.toLocaleString()} lost)` : ""}`;
  return lost ? `${label} has lost ${lost.toLocaleString()}: ${reason}` : null;
}

function showHealth(text, isWell, troubles = []) {
  if (health.textContent !== text) health.textContent = text;
  health.className = isWell ? "well" : "unwell";
  const list = find("#troubles");
  if (list.textContent === troubles.join("")) return;
  list.replaceChildren(...troubles.map((textContent) => element("li", { textContent })));
}

function askForToken() {
  find("main").hidden = true;
  login.hidden = false;
  find("p", login).textContent = storedToken() ? "That token was refused." : "";
  showCameras([]);
  showHealth("", true);
}

async function refresh() {
  const followed = follow().catch((error) => error);
  const status = await getJson("api/status");
  const { cameras, outputs } = status;
  const troubles = outputs.map(troubleOf).filter(Boolean);
  login.hidden = true;
  find("main").hidden = false;
  describeTimeline(status);
  const hasRestarted = run !== null && status.run !== run;
  run = status.run;
  if (hasRestarted) forgetActivity();
  const others = Promise.all([hasRestarted && reload(), showActivity(cameras)]).catch((error) => error);
  showCameras(cameras);
  const failure = (await Promise.all([followed, others])).find((outcome) => outcome instanceof Error);
  if (failure) troubles.push(`Visits cannot be shown: ${failure.message}`);
  showOpenedVisit();
  const up = cameras.filter((camera) => camera.up).length;
  const all = counted(cameras.length, "camera");
  const isWell = up === cameras.length && outputs.every((output) => output.state === "ok") && !failure;
  showHealth(up === cameras.length ? `${all} up` : `${up} of ${all} up`, isWell, troubles);
}

async function refreshOrExplain() {
  try {
    await refresh();
    document.body.classList.remove("offline");
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) return askForToken();
    showHealth("No connection", false, ["pyfacescan does not answer. Trying again."]);
    showCamerasUnknown();
    document.body.classList.add("offline");
  }
}

login.addEventListener("submit", (event) => {
  event.preventDefault();
  for (const storage of [localStorage, sessionStorage]) storage.removeItem("token");
  (login.remember.checked ? localStorage : sessionStorage).token = login.token.value.trim().replace(/[^ -~]/g, "?");
  refreshOrExplain();
});

for (;;) {
  await refreshOrExplain();
  await sleep(STATUS_MS);
  await visible();
}
