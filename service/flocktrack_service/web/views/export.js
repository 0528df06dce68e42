// Saves the results. The service writes the file, with the code that `flocktrack track` uses.

import { download } from "./dom.js";

const SUFFIXES = { csv: ".csv", jsonl: ".jsonl", mot: ".txt", cvat: ".xml" };

/** Resolves to a sentence that says what was saved. */
export async function exportTracks(player, client, format, label) {
  const { source, tracks } = player;
  const ids =
    format === "mot" ? motNumbers(tracks.all) : new Map(tracks.all.map((track) => [track, track.name]));
  const span = { first: null, last: null };

  function* results() {
    for (let frame = tracks.first; frame <= tracks.through; frame++) {
      const objects = [];
      for (const [track, id] of ids) {
        const estimate = tracks.estimate(track, frame);
        if (estimate) objects.push({ id, ...rounded(estimate) });
      }
      if (!objects.length) continue;
      Object.assign(span, { first: span.first ?? frame, last: frame });
      yield result(player, frame, objects);
    }
  }

  const { name: video, width, height } = source;
  const isAtEnd =
    tracks.through === player.last && tracks.all.some((track) => tracks.estimate(track, player.last));
  const file = await client.export(results(), { format, video, width, height, label, more_frames: !isAtEnd });
  const name = `${stem(video)}-tracks${SUFFIXES[format]}`;
  download(file, name);
  const renumbered = [...ids]
    .filter(([track, id]) => track.name !== id)
    .map(([{ name }, id]) => `${name} is ${id}`);
  const numbering = renumbered.length ? ` MOTChallenge ids are numbers: ${renumbered.join(", ")}.` : "";
  const isUnfinished = tracks.through < player.last && tracks.all.some((track) => track.isFollowedAt(player.last));
  const rest = isUnfinished ? " The rest is not tracked yet: play to the end first." : "";
  return `Saved frames ${span.first} to ${span.last} as ${name}.${rest}${numbering}`;
}

/** What the user drew, as a file for `flocktrack track --boxes`. Resolves to a sentence that says so. */
export async function exportBoxes(player, client) {
  const { source, tracks } = player;
  if (player.live) throw new Error("a webcam's boxes cannot be tracked again; choose another format");
  const frames = [...new Set(tracks.all.flatMap((track) => [...track.marks.keys()]))].sort((a, b) => a - b);
  const drawn = (box) => ({ box, confidence: box ? 1 : 0, status: box ? "tracking" : "lost", tracker: null });
  const results = frames.map((frame) => {
    const marked = tracks.all.filter((track) => track.marks.has(frame));
    const objects = marked.map((track) => ({ id: track.name, ...drawn(track.marks.get(frame)) }));
    return result(player, frame, objects);
  });
  const name = `${stem(source.name)}-boxes.csv`;
  download(await client.export(results, { format: "csv", video: source.name }), name);
  return `Saved your boxes as ${name}, for flocktrack track --boxes.`;
}

const stem = (name) => name.replace(/\.[^.]*$/, "");

function result(player, frame, objects) {
  return { frame, timestamp: player.timeOf(frame), dropped: 0, saved_frame: null, objects };
}

/** To the digits that the files have, so that a long track fits the limit on a request. */
function rounded({ box, confidence, ...rest }) {
  return {
    ...rest,
    box: box && box.map((value) => Number(value.toFixed(2))),
    confidence: Number(confidence.toFixed(4)),
  };
}

/** The page chooses them, so that it can say which is which. A name that is a number keeps it. */
function motNumbers(tracks) {
  const names = new Set(tracks.map(({ name }) => name));
  let free = 0;
  const nextFree = () => {
    while (names.has(String(++free)));
    return String(free);
  };
  return new Map(tracks.map((track) => [track, /^[1-9]\d{0,8}$/.test(track.name) ? track.name : nextFree()]));
}
