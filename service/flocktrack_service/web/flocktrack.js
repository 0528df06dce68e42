// A browser client for the flocktrack service. It imports nothing, so you can also copy it.
//
//   const session = await new Client().create({ objects: [{ id: "ball", box: [120, 80, 64, 48] }] });
//   const stream = session.stream({ mode: "lossless" });
//   const result = await stream.send(jpeg);

const FINAL_CLOSES = {
  1009: "too_large",
  1011: "internal_error",
  4400: "protocol_error",
  4401: "unauthorised",
  4404: "unknown_session",
  4409: "stream_replaced",
};
const LIVE_IN_FLIGHT = 2;
const MAX_SKIPPED = 1_000_000;
/** A connection that owes a message for this long may be dead without knowing it. */
const SILENCE_MS = 15_000;

/** A refusal, with the service's `code`. `frame` is set if an unusable frame took that number. */
export class ServiceError extends Error {
  name = "ServiceError";

  constructor({ code, detail, frame = null, status = null }) {
    super(detail);
    Object.assign(this, { code, frame, temporary: status === 503 });
  }
}

const unreachable = (detail) => new ServiceError({ code: "unreachable", detail, status: 503 });
const backOff = (attempt) => Math.min(1000, 50 * 2 ** attempt) * (0.5 + Math.random());
const since = (moment) => performance.now() - moment;
const idempotencyKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });
const queryOf = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value != null));

/** An image file's bytes, as `image` fields take them. */
export function base64(bytes) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(new Blob([bytes]));
  });
}

export class Client {
  /** Give an `apiKey`, or a session's or video's `token`. A call keeps trying for `timeout` seconds. */
  constructor({ url = new URL("../", import.meta.url), apiKey = null, token = null, timeout = 30 } = {}) {
    Object.assign(this, { url: String(url).replace(/\/$/, ""), apiKey, token, timeout });
  }

  async trackers() {
    return (await this.call("GET", "/trackers")).json();
  }

  /** `request` is the body of `POST /sessions`. */
  async create(request = {}, { signal } = {}) {
    const headers = idempotencyKey();
    const response = await this.call("POST", "/sessions", { body: JSON.stringify(request), headers, signal });
    return new Session(this, await response.json());
  }

  async open(id) {
    return new Session(this, await (await this.call("GET", `/sessions/${encodeURIComponent(id)}`)).json());
  }

  /** `file` is a Blob. `boxes` are `[ID=]x,y,w,h[@FRAME]`. `onProgress(sent, total)` counts bytes. */
  async upload(file, { name = file.name, boxes = [], tracker, ttl, onProgress, signal } = {}) {
    const query = queryOf({ name, tracker, ttl });
    for (const box of boxes) query.append("box", box);
    const options = { body: file, headers: idempotencyKey(), onProgress, signal };
    return new Video(this, await (await this.call("POST", `/videos?${query}`, options)).json());
  }

  async openVideo(id) {
    return new Video(this, await (await this.call("GET", `/videos/${encodeURIComponent(id)}`)).json());
  }

  /** The facts of all your videos. */
  async videos() {
    const found = [];
    for (let after = ""; after !== null;) {
      const page = await (await this.call("GET", `/videos?${queryOf({ after, limit: 500 })}`)).json();
      found.push(...page.videos);
      after = page.next;
    }
    return found;
  }

  /** The file that `POST /export` makes of results, as a Blob. `query` holds its parameters. */
  async export(results, query) {
    const body = new Blob(Array.from(results, (result) => `${JSON.stringify(result)}\n`));
    return (await this.call("POST", `/export?${new URLSearchParams(query)}`, { body })).blob();
  }

  /** Any REST call, repeated while the service is away. Other options go to `fetch`. */
  async call(method, path, { timeout = this.timeout, ...options } = {}) {
    const headers = new Headers(options.headers);
    const secret = this.apiKey ?? this.token;
    if (secret) headers.set("Authorization", `Bearer ${secret}`);
    const send = options.onProgress ? sendWatched : fetch;
    const start = performance.now();
    for (let attempt = 0; ; attempt++) {
      const response = await send(this.url + path, { ...options, method, headers }).catch(() => null);
      options.signal?.throwIfAborted();
      if (response?.ok) return response;
      const error = response ? await refusal(response) : unreachable(`cannot reach ${this.url}`);
      if (!error.temporary || since(start) >= timeout * 1000) throw error;
      await new Promise((resolve) => setTimeout(resolve, backOff(attempt)));
    }
  }
}

/** As `fetch`, which cannot tell how much of a body has gone. */
function sendWatched(url, { method, headers, body, signal, onProgress }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    for (const header of headers) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onerror = request.onabort = reject;
    request.onload = () => {
      const type = { "Content-Type": request.getResponseHeader("Content-Type") };
      resolve(new Response(request.response || null, { status: request.status, headers: type }));
    };
    signal?.addEventListener("abort", () => request.abort(), { once: true });
    request.send(body);
  });
}

async function refusal(response) {
  if (response.headers.get("Content-Type") === "application/problem+json") {
    return new ServiceError(await response.json());
  }
  const detail = `${response.url || "the server"} answered with status ${response.status}`;
  return response.status >= 502 ? unreachable(detail) : new ServiceError({ code: "unknown", detail });
}

/** It stays on the server until it is deleted or its ttl ends. */
class Video {
  constructor(client, { id, name, frames, width, height, rate, pixel_aspect }) {
    Object.assign(this, { client, id, name, frames, width, height, rate, pixelAspect: pixel_aspect });
  }

  /** With its progress and, once it is finished, its review list. */
  async info({ signal } = {}) {
    return (await this.#call("GET", "", { signal })).json();
  }

  async keyframes() {
    return (await this.#call("GET", "/keyframes")).json();
  }

  /** Replaces them all. If their `revision` is no longer the latest, it throws `stale_revision`. */
  async putKeyframes(keyframes) {
    return (await this.#call("PUT", "/keyframes", { body: JSON.stringify(keyframes) })).json();
  }

  /** Gives `{ blob, revision, partial }`. Without `wait` or `partial`, it waits until they are finished. */
  async tracks({ signal, ...query } = {}) {
    const untilFinished = query.wait == null && !query.partial;
    const wait = untilFinished ? Math.min(this.client.timeout / 3, 60) : query.wait;
    for (;;) {
      const response = await this.#call("GET", `/tracks?${queryOf({ ...query, wait })}`, { signal });
      if (response.status === 200) {
        const revision = Number(response.headers.get("ETag").match(/\d+/));
        const partial = response.headers.get("Flocktrack-Partial") === "true";
        return { blob: await response.blob(), revision, partial };
      }
      const { done, total } = await response.json();
      const detail = `the tracks are not finished: ${done} of ${total} steps are done`;
      if (!untilFinished) throw new ServiceError({ code: "timeout", detail });
    }
  }

  /** A JPEG, as a Blob. */
  async frame(number, { signal } = {}) {
    return (await this.#call("GET", `/frames/${number}`, { signal })).blob();
  }

  async delete() {
    await this.#call("DELETE", "");
  }

  #call(method, path, options) {
    return this.client.call(method, `/videos/${this.id}${path}`, options);
  }
}

class Session {
  constructor(client, { id, tracker, next_frame, objects, result }) {
    Object.assign(this, { client, id, tracker, nextFrame: next_frame, objects, firstResult: result });
  }

  /** `timeout` is in seconds. `onConnection(up)` hears of every break and recovery. */
  stream({ mode = "lossless", timeout, onConnection = () => {} } = {}) {
    if (mode === "live") return new LiveStream(this, timeout ?? 1, onConnection);
    if (mode === "lossless") return new LosslessStream(this, timeout ?? this.client.timeout, onConnection);
    throw new TypeError(`mode is "lossless" or "live", not ${mode}`);
  }

  /** It also works while the page is closing. */
  async delete() {
    await this.client.call("DELETE", `/sessions/${this.id}`, { keepalive: true });
  }
}

/** A socket that is kept up across breaks. Subclasses decide what is sent and what is handed on. */
class Stream {
  #socket = null;
  #failure = null;
  #attempt = 0;
  #heardAt = performance.now();
  #retry = setTimeout(() => this.#connect());
  #watch = setInterval(() => this.#checkClock(), 100);
  /** The server's greeting, while connected. */
  ready = null;
  /** The frames whose callers are still waiting. */
  pending = new Set();
  /** Since when a result has been owed. */
  owedSince = null;

  constructor(session, timeout, onConnection) {
    Object.assign(this, { session, timeoutMs: timeout * 1000, onConnection });
  }

  /** `image` is a Blob or a buffer, which is copied. `header` holds the fields of a frame header. */
  send(image, header = {}) {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const data = image instanceof Blob ? image : bytesOf(image).slice();
      const frame = { data, header: structuredClone(header), at: performance.now(), resolve, reject };
      this.owedSince ??= frame.at;
      if (!this.pending.size && !this.expecting) this.#heardAt = frame.at;
      this.pending.add(frame);
      this.offer(frame);
      this.#pump();
    });
  }

  /** End the stream and keep the session. Unanswered frames are rejected with `reason`. */
  close(reason = new DOMException("the stream was closed", "AbortError")) {
    this.#failure ??= reason;
    clearInterval(this.#watch);
    this.#hangUp();
    for (const frame of this.pending) this.settle(frame, this.#failure);
  }

  settle(frame, outcome) {
    if (!this.pending.delete(frame)) return;
    if (outcome?.type === "error") frame.reject(new ServiceError(outcome));
    else (outcome instanceof Error ? frame.reject : frame.resolve)(outcome);
  }

  overdue() {
    return new ServiceError({ code: "timeout", detail: `no result for ${this.timeoutMs / 1000} s` });
  }

  async #connect() {
    const { client, id } = this.session;
    let { token } = client;
    try {
      if (client.apiKey) {
        // A key may hold characters that a subprotocol cannot, and a token may have expired.
        const options = { timeout: 0, signal: AbortSignal.timeout(SILENCE_MS) };
        ({ token } = await (await client.call("POST", `/sessions/${id}/tokens`, options)).json());
      }
    } catch (error) {
      return error instanceof ServiceError && !error.temporary ? this.close(error) : this.#reconnect();
    }
    if (this.#failure) return;
    const url = `${client.url.replace(/^http/, "ws")}/sessions/${id}/stream?${this.query}`;
    const socket = (this.#socket = new WebSocket(url, token ? ["flocktrack", `bearer.${token}`] : []));
    let lastWords = null;
    this.#heardAt = performance.now();
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "error" && message.frame == null) lastWords = message;
      else this.#receive(message);
    };
    socket.onclose = ({ code }) => {
      if (!(code in FINAL_CLOSES)) return this.#reconnect();
      this.close(new ServiceError(lastWords ?? { code: FINAL_CLOSES[code], detail: `closed with ${code}` }));
    };
  }

  #receive(message) {
    this.#heardAt = performance.now();
    if (message.type === "ready") {
      this.ready = message;
      this.onConnection(true);
      this.onReady();
    } else if (message.type === "result" || message.type === "error") {
      this.#attempt = 0;
      this.onReply(message);
    }
    this.#pump();
  }

  #pump() {
    for (let frame; this.ready && (frame = this.nextToSend());) {
      this.#socket.send(JSON.stringify(frame.header));
      this.#socket.send(frame.data);
    }
  }

  #reconnect() {
    if (this.#failure) return;
    this.#hangUp();
    this.#retry = setTimeout(() => this.#connect(), backOff(this.#attempt++));
    this.onBreak?.();
    this.onConnection(false);
  }

  #hangUp() {
    clearTimeout(this.#retry);
    if (this.#socket) Object.assign(this.#socket, { onmessage: null, onclose: null }).close();
    this.#socket = this.ready = null;
  }

  #checkClock() {
    if (this.#socket && (this.expecting || !this.ready) && since(this.#heardAt) > SILENCE_MS)
      this.#reconnect();
    this.checkOverdue();
  }
}

function bytesOf(buffer) {
  if (buffer instanceof ArrayBuffer) return new Uint8Array(buffer);
  if (ArrayBuffer.isView(buffer)) return new Uint8Array(buffer.buffer, buffer.byteOffset, buffer.byteLength);
  throw new TypeError("a frame is a Blob, an ArrayBuffer or a typed array");
}

/** After any break, the caller gets the results of an unbroken run, each once. */
class LosslessStream extends Stream {
  /** The frames that a crash of the server would lose, by number. */
  #journal = new Map();
  #next = this.session.nextFrame;
  // These two count on the current connection. After a crash they start below what the caller has.
  #sent = this.#next - 1;
  #answered = this.#sent;

  get query() {
    return `mode=lossless&after=${this.session.nextFrame - 1}`;
  }

  get expecting() {
    return this.#answered < this.#next - 1;
  }

  offer(frame) {
    this.#journal.set(this.#next++, frame);
  }

  onReady() {
    const { next_frame } = this.ready;
    if (next_frame !== this.#next && !this.#journal.has(next_frame)) {
      return this.#mismatch(`the session's next frame is ${next_frame}, not ${this.#next}`);
    }
    this.#sent = next_frame - 1;
    this.#answered = Math.min(next_frame, this.session.nextFrame) - 1;
  }

  nextToSend() {
    const hasRoom = this.#sent - this.#answered < this.ready.window;
    return hasRoom && this.#sent + 1 < this.#next ? this.#journal.get(++this.#sent) : null;
  }

  onReply(reply) {
    if (reply.frame !== ++this.#answered)
      return this.#mismatch(`the reply to frame ${this.#answered} is gone`);
    if (reply.frame === this.session.nextFrame) {
      this.settle(this.#journal.get(this.session.nextFrame++), reply);
      this.owedSince = this.pending.size ? performance.now() : null;
    }
    for (const number of this.#journal.keys()) {
      if (number > Math.min(reply.saved_frame ?? -1, reply.frame)) break;
      this.#journal.delete(number);
    }
  }

  checkOverdue() {
    if (this.pending.size && since(this.owedSince) > this.timeoutMs) this.close(this.overdue());
  }

  #mismatch(detail) {
    this.close(new ServiceError({ code: "frame_mismatch", detail }));
  }
}

/** The newest frame is sent and nothing is replayed. One that is passed over gives null; a late one fails. */
class LiveStream extends Stream {
  query = "mode=live";
  #waiting = [];
  #inFlight = new Map();
  #missed = 0;
  #first = true;

  get expecting() {
    return this.#inFlight.size > 0;
  }

  offer(frame) {
    // A box may be waiting for the first frame.
    frame.essential = this.#first || Boolean(frame.header.put?.length || frame.header.remove?.length);
    this.#first = false;
    if (this.#waiting.at(-1)?.essential === false) {
      const stale = this.#waiting.pop();
      skip(frame, (stale.header.skipped ?? 0) + 1);
      this.settle(stale, since(this.owedSince) > this.timeoutMs ? this.overdue() : null);
    }
    this.#waiting.push(frame);
  }

  onReady() {
    // After a crash the tracker is back at an earlier frame, and has to search further.
    this.#missed += Math.max(0, this.session.nextFrame - this.ready.next_frame);
    this.session.nextFrame = this.ready.next_frame;
  }

  nextToSend() {
    if (!this.pending.has(this.#waiting[0]) || this.#inFlight.size >= LIVE_IN_FLIGHT) return null;
    const frame = this.#waiting.shift();
    skip(frame, this.#missed);
    this.#missed = 0;
    this.#inFlight.set(this.session.nextFrame++, frame);
    return frame;
  }

  onReply(reply) {
    for (const [number, frame] of this.#inFlight) {
      if (number > reply.frame) break;
      this.#inFlight.delete(number);
      if (number < reply.frame) this.settle(frame, null);
      else if (reply.type === "error" || since(frame.at) <= this.timeoutMs) this.settle(frame, reply);
      else this.settle(frame, frame.essential ? null : this.overdue());
    }
    this.owedSince = this.pending.size ? performance.now() : null;
  }

  onBreak() {
    const doubt = unreachable("the stream broke before a new box or a removal was acknowledged");
    for (const frame of this.#inFlight.values()) this.settle(frame, frame.essential ? doubt : null);
    this.#inFlight.clear();
  }

  checkOverdue() {
    // The caller of an edit has to learn what became of it, however long that takes.
    for (const frame of this.pending) {
      if (!frame.essential && since(frame.at) > this.timeoutMs) this.settle(frame, this.overdue());
    }
  }
}

function skip({ header }, frames) {
  header.skipped = Math.min((header.skipped ?? 0) + frames, MAX_SKIPPED);
}
