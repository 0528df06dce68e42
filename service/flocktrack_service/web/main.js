// Wires the page together.

import { Client } from "./flocktrack.js";
import { openCamera } from "./media/camera.js";
import { Demo } from "./media/demo.js";
import { jpegOf } from "./media/jpeg.js";
import { openVideo } from "./media/video.js";
import { CameraPlayer } from "./play/camera-player.js";
import { ClipPlayer } from "./play/clip-player.js";
import { renderCode } from "./views/code.js";
import { byId, download, setText } from "./views/dom.js";
import { exportBoxes, exportTracks } from "./views/export.js";
import { ObjectList } from "./views/objects.js";
import { Stage } from "./views/stage.js";
import { Timeline } from "./views/timeline.js";
import { Transport } from "./views/transport.js";

/** While playing, all but the picture and its boxes is drawn only this often. */
const PANEL_INTERVAL_MS = 100;

const client = new Client();
const stage = new Stage();
const transport = new Transport(stage);
const panels = [transport, new Timeline(), new ObjectList(stage, report)];
let player = null;
let panelTimer = null;
let opening = 0;

function report(error) {
  if (error.code === "unauthorised") return askForKey();
  const { message } = error;
  byId("problem").hidden = false;
  setText(
    byId("problem-text"),
    message[0].toUpperCase() + message.slice(1) + (message.endsWith(".") ? "" : "."),
  );
}

function askForKey() {
  byId("key-form").hidden = false;
  setText(
    byId("key-text"),
    client.apiKey ? "The server did not accept that key." : "This server needs an API key.",
  );
  byId("key").focus();
}

/** An event handler whose failure the user gets to see. */
const reporting = (work) => (event) => work(event).catch(report);
const checkKey = () => client.call("GET", "/sessions?limit=1");
const hasWork = () => player?.tracks.all.length && !(player.source instanceof Demo);

function render() {
  stage.render();
  if (!player.playing) renderPanels();
  else panelTimer ??= setTimeout(renderPanels, PANEL_INTERVAL_MS);
}

function renderPanels() {
  clearTimeout(panelTimer);
  panelTimer = null;
  for (const panel of panels) panel.render();
  renderCode(player, client);
  const [isDemo, isEmpty] = [player.source instanceof Demo, !player.tracks.all.length];
  byId("suggest").hidden = !isDemo || !isEmpty;
  byId("save-demo").hidden = !isDemo;
  byId("no-objects").hidden = !isEmpty;
  byId("export").disabled = isEmpty;
}

/** What is on show stays until the new source has opened. */
async function open(button, Player, openSource) {
  const turn = ++opening;
  const source = await openSource();
  if (turn !== opening || (hasWork() && !confirm(`Discard the tracks on ${player.source.name}?`)))
    return source.close();
  player?.removeEventListener("change", render);
  player?.close();
  player = new Player(source, client, byId("tracker").value || "auto");
  player.addEventListener("change", render);
  player.addEventListener("problem", ({ detail }) => report(detail));
  for (const view of [stage, ...panels]) view.attach(player);
  for (const other of byId("sources").querySelectorAll("button")) other.ariaPressed = other === byId(button);
  byId("problem").hidden = true;
  setText(
    byId("source-name"),
    `${source instanceof Demo ? "Demo clip" : source.name} · ${source.width}×${source.height}`,
  );
  setText(byId("exported"), "");
  await player.start();
}

const openDemo = () => open("use-demo", ClipPlayer, () => new Demo());
const openFile = async (file) => file && open("use-file", ClipPlayer, () => openVideo(file));

async function listTrackers() {
  const { auto, trackers } = await client.trackers();
  const select = byId("tracker");
  for (const { name, available } of trackers) {
    const label = name + (name === auto ? " (default)" : available ? "" : " (needs its model)");
    select.add(Object.assign(new Option(label, name, false, name === auto), { disabled: !available }));
  }
  select.onchange = () => {
    setText(byId("tracker-summary"), trackers.find(({ name }) => name === select.value).summary);
    player.switchTo(select.value);
  };
  select.onchange();
}

byId("use-demo").onclick = reporting(openDemo);
byId("use-camera").onclick = reporting(() => open("use-camera", CameraPlayer, openCamera));
byId("use-file").onclick = () => byId("file").click();
byId("file").onchange = reporting(({ target }) => {
  const [file] = target.files;
  target.value = ""; // So that the same file can be chosen again.
  return openFile(file);
});
document.ondragover = (event) => event.dataTransfer.types.includes("Files") && event.preventDefault();
document.ondrop = reporting(async (event) => {
  if (event.dataTransfer.files.length) event.preventDefault();
  await openFile(event.dataTransfer.files[0]);
});

byId("add").onclick = () => stage.addInMiddle();
byId("suggest").onclick = async () => {
  await player.pause();
  const boxes = player.source.boxes(player.frame).reverse();
  player.add(boxes.map(([name, box]) => [name, box.map(Math.round)]));
  player.play();
  byId("play").focus();
};
byId("dismiss").onclick = () => (byId("problem").hidden = true);
byId("export").onclick = reporting(async () => {
  const [format, label] = [byId("format").value, byId("label").value.trim() || "object"];
  const saved = format === "boxes" ? exportBoxes(player, client) : exportTracks(player, client, format, label);
  setText(byId("exported"), await saved);
});
byId("format").onchange = ({ target }) => (byId("label-row").hidden = target.value !== "cvat");
byId("copy").hidden = !navigator.clipboard;
byId("copy").onclick = reporting(async () => {
  await navigator.clipboard.writeText(byId("code").textContent);
  setText(byId("copy"), "Copied");
  setTimeout(() => setText(byId("copy"), "Copy"), 1500);
});
byId("save-demo").onclick = reporting(async () => {
  // JPEG files end to end are a video that FFmpeg reads.
  const [demo, files] = [new Demo(), []];
  byId("save-demo").disabled = true;
  for (const frame of demo.times.keys()) {
    const picture = await demo.picture(frame);
    files.push(await jpegOf(picture).finally(() => picture.close()));
    setText(byId("save-demo"), `Saving ${Math.round((100 * frame) / demo.times.length)}%`);
    if (frame % 10 === 0) await new Promise((resolve) => setTimeout(resolve)); // Lets the page be drawn.
  }
  setText(byId("save-demo"), "Save the clip");
  byId("save-demo").disabled = false;
  download(new Blob(files), demo.name);
});
byId("key-form").onsubmit = reporting(async (event) => {
  event.preventDefault();
  client.apiKey = byId("key").value.trim();
  await checkKey();
  byId("key-form").hidden = true;
  byId("play").focus();
  player.changed();
});

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("select, pre, input:not([type=range])")) return;
  if (key === "Escape") {
    stage.cancel();
    if (target.matches(".box")) byId("stage").focus();
  } else if (key === " " && !target.matches("button, summary")) transport.toggle();
  else if (key === "n" || key === "N") stage.addInMiddle();
  else if (key === "ArrowLeft" || key === "ArrowRight")
    player.step?.((key === "ArrowLeft" ? -1 : 1) * (event.shiftKey ? 10 : 1));
  else return;
  event.preventDefault();
};
addEventListener("beforeunload", (event) => hasWork() && event.preventDefault());
addEventListener("pagehide", () => player.follower.drop());

await openDemo();
await listTrackers().then(checkKey).catch(report);
