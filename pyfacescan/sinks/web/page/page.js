const PICTURE_MS = 66;
const STATUS_MS = 1000;
const form = document.querySelector("form");
const notice = document.querySelector("#notice");
const cameras = document.querySelector("main");

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
// Animation frames do not come in a hidden tab, so no pictures are asked for then.
const visible = () => new Promise(requestAnimationFrame);

function get(path) {
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  return fetch(path, { headers, signal: AbortSignal.timeout(10000) });
}

async function showPictures(section, index) {
  const canvas = section.querySelector("canvas");
  while (section.isConnected) {
    await visible();
    const pause = sleep(PICTURE_MS);
    try {
      const response = await get(`picture/${index}?after=${section.dataset.frame ?? ""}`);
      if (response.status === 200) {
        const picture = await createImageBitmap(await response.blob());
        [canvas.width, canvas.height] = [picture.width, picture.height];
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
        section.dataset.frame = response.headers.get("X-Frame");
      } else if (response.status !== 204 || section.dataset.state !== "live") {
        await sleep(STATUS_MS);
      }
    } catch {
      await sleep(STATUS_MS);
    }
    await pause;
  }
}

function showStatus(status, index) {
  if (!cameras.children[index]) {
    cameras.append(document.querySelector("template").content.cloneNode(true));
    showPictures(cameras.children[index], index);
  }
  const section = cameras.children[index];
  const faces = `${status.faces} ${status.faces === 1 ? "face" : "faces"}`;
  const detection = `${(status.detect_seconds * 1000).toFixed(2)} ms to detect`;
  section.dataset.state = status.state;
  section.querySelector("h2").textContent = status.name;
  section.querySelector(".state").textContent = status.state;
  section.querySelector(".reason").textContent = status.reason;
  section.querySelector(".figures").textContent =
    `${status.fps.toFixed(1)} fps · ${detection} · ${faces} · ${status.dropped} dropped`;
}

function troubleOf(outputs) {
  return outputs
    .filter((output) => output.state !== "ok" || output.lost)
    .map(({ source, name, state, reason, lost }) => `${source ? `${source}: ` : ""}--${name} is ${state}, ${lost} lost (${reason}).`)
    .join(" ");
}

async function refresh() {
  try {
    const response = await get("status");
    form.hidden = response.status !== 401;
    if (!form.hidden) notice.textContent = sessionStorage.token ? "That token was refused." : "";
    const statuses = form.hidden ? await response.json() : [];
    statuses.forEach(showStatus);
    if (form.hidden) notice.textContent = troubleOf(await (await get("outputs")).json());
    while (cameras.children.length > statuses.length) cameras.lastElementChild.remove();
  } catch {
    notice.textContent = "pyfacescan does not answer. Trying again.";
    for (const section of cameras.children) {
      section.dataset.state = section.querySelector(".state").textContent = "unknown";
    }
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.token = form.token.value.replace(/[^ -~]/g, "?");
  refresh();
});

for (;;) {
  await refresh();
  await sleep(STATUS_MS);
}
