// The wall of live pictures.

import { closeOpened, counted, find, fromTemplate, get, linkTo, opened, sleep, visible } from "./common.js";

const PICTURE_MS = 66;
const IDLE_MS = 500;
const wall = find("#wall");
const tiles = new Map();
const onScreen = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) target.toggleAttribute("data-on-screen", isIntersecting);
});

export function showCameras(cameras) {
  for (const [name, tile] of tiles) {
    if (cameras.some((camera) => camera.name === name)) continue;
    tiles.delete(name);
    onScreen.unobserve(tile);
    tile.remove();
  }
  for (const camera of cameras) describe(tiles.get(camera.name) ?? addTile(camera.name), camera);
  arrange();
}

export function showCamerasUnknown() {
  for (const tile of tiles.values()) {
    describe(tile, { ...tile.camera, up: false, state: "unknown", reason: "", faces: 0, fps: 0 });
    delete tile.dataset.frame;
  }
}

function addTile(name) {
  const tile = fromTemplate("tile");
  tiles.set(name, tile);
  tile.href = linkTo("camera", name);
  find("h2", tile).textContent = name;
  tile.addEventListener("click", (event) => {
    if (opened("camera") !== name) return;
    event.preventDefault();
    closeOpened();
  });
  tile.addEventListener("pointermove", (event) => showPointer(tile, event));
  wall.append(tile);
  onScreen.observe(tile);
  showPictures(tile, name);
  return tile;
}

function describe(tile, camera) {
  tile.camera = camera;
  tile.dataset.state = find(".state", tile).textContent = camera.state;
  tile.classList.toggle("down", !camera.up);
  tile.classList.toggle("occupied", camera.faces > 0);
  find(".faces", tile).textContent = camera.faces ? counted(camera.faces, "face") : "";
  find(".reason", tile).textContent = camera.up ? "" : camera.reason;
  const figures = [
    `${camera.width}×${camera.height}`,
    `${camera.fps.toFixed(1)} fps`,
    `${(camera.detect_seconds * 1000).toFixed(2)} ms to detect`,
    `${camera.dropped.toLocaleString()} dropped`,
  ];
  find(".figures", tile).textContent = camera.up && camera.width ? figures.join(" · ") : "";
  drawRegions(tile);
}

function drawRegions(tile) {
  const { width, height, zones, ignore } = tile.camera;
  const canvas = find("canvas", tile);
  const drawn = JSON.stringify([width, height, zones, ignore, canvas.width, canvas.height]);
  if (!width || drawn === tile.drawn) return;
  tile.drawn = drawn;
  const regions = find(".regions", tile);
  const polygon = (kind, corners) => {
    const shape = document.createElementNS(regions.namespaceURI, "polygon");
    shape.setAttribute("class", kind);
    const inside = corners.map(([x, y]) => [Math.min(Math.max(x, 0), width), Math.min(Math.max(y, 0), height)]);
    shape.setAttribute("points", (kind === "ignored" ? inside : corners).join(" "));
    return shape;
  };
  regions.setAttribute("viewBox", `0 0 ${canvas.width} ${canvas.height}`);
  find("g", regions).setAttribute("transform", `scale(${canvas.width / width} ${canvas.height / height})`);
  find("g", regions).replaceChildren(
    ...zones.map((corners) => polygon("zone", corners)),
    ...ignore.map(([l, t, r, b]) => polygon("ignored", [[l, t], [r, t], [r, b], [l, b]])),
  );
}

// The place under the pointer, in the pixels that `zones` and `ignore` are written in.
function showPointer(tile, { clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(find("g", tile).getScreenCTM().inverse());
  const isInside = x >= 0 && y >= 0 && x <= tile.camera.width && y <= tile.camera.height;
  find(".pointer", tile).textContent = isInside ? `[${Math.round(x)}, ${Math.round(y)}]` : "";
}

async function showPictures(tile, source) {
  const canvas = find("canvas", tile);
  while (tile.isConnected) {
    await visible();
    const isCovered = opened("visit") || (tiles.has(opened("camera")) && opened("camera") !== source);
    if (tile.dataset.frame && (isCovered || !tile.hasAttribute("data-on-screen"))) {
      await sleep(PICTURE_MS);
      continue;
    }
    const pause = sleep(tile.classList.contains("down") ? IDLE_MS : PICTURE_MS);
    try {
      const size = Math.ceil(Math.max(tile.clientWidth, tile.clientHeight, 1) * Math.min(devicePixelRatio, 2) * 0.8);
      const response = await get("api/picture", { source, size, after: tile.dataset.frame });
      if (response.status === 200) {
        const picture = await createImageBitmap(await response.blob());
        if (canvas.width !== picture.width || canvas.height !== picture.height) {
          [canvas.width, canvas.height] = [picture.width, picture.height];
          drawRegions(tile);
        }
        canvas.getContext("2d").drawImage(picture, 0, 0);
        picture.close();
        tile.dataset.frame = response.headers.get("X-Frame");
      }
    } catch {
      await sleep(IDLE_MS);
    }
    await pause;
  }
}

// The grid whose pictures cover most of the room with fewest holes. The first camera may span several cells.
function bestGrid(count, width, height, aspect, mustFillWidth) {
  let best = { score: -1 };
  for (let columns = 1; columns <= count; columns++) {
    for (let span = 1; span <= Math.min(columns, 3); span++) {
      if (span > 1 && count === 1) continue;
      const rows = Math.max(span, Math.ceil((count - 1 + span ** 2) / columns));
      const cell = Math.min(width / columns, (height / rows) * aspect);
      const cells = count - 1 + span ** 2;
      const filled = (cells / (columns * rows)) * (mustFillWidth ? ((cell * columns) / width) ** 2 : 1);
      // Equal tiles win where the two are close.
      const score = cell ** 2 * cells * filled ** 2 * (span > 1 ? 0.9 : 1);
      if (score > best.score) best = { score, columns, rows, span, cell };
    }
  }
  return best;
}

function arrange() {
  const enlarged = tiles.get(opened("camera"));
  for (const tile of tiles.values()) tile.classList.toggle("enlarged", tile === enlarged);
  if (!tiles.size) return;
  const aspects = [...tiles.values()].map(({ camera }) => camera.width / camera.height || 16 / 9).sort((a, b) => a - b);
  const aspect = aspects[aspects.length >> 1];
  const main = find("main");
  let grid;
  if (getComputedStyle(main).display === "grid") {
    // The timeline gets the width that the pictures cannot use.
    const width = main.clientWidth - Math.max(340, main.clientWidth * 0.27);
    grid = bestGrid(tiles.size, width, wall.clientHeight, aspect, false);
    main.style.setProperty("--wall", `${Math.max(grid.cell * grid.columns, main.clientWidth * 0.4)}px`);
  } else {
    grid = bestGrid(tiles.size, main.clientWidth, innerHeight * Math.max(0.62, tiles.size * 0.07), aspect, true);
    const height = Math.min(grid.cell * 1.2, main.clientWidth / grid.columns) / aspect;
    wall.style.setProperty("--height", `${height * grid.rows}px`);
  }
  for (const key of ["columns", "rows", "span"]) wall.style.setProperty(`--${key}`, grid[key]);
}

addEventListener("resize", arrange);
addEventListener("hashchange", arrange);
addEventListener("keydown", ({ key }) => key === "Escape" && opened("camera") && closeOpened());
