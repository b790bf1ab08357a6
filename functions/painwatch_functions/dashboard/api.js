// Calls to the API, who is making them, and the server's clock.

import { authorization, expire, hasLogin, startLogin } from "./auth.js";

const TIMEOUT_MS = 12_000;
let clockOffset = 0;

export const now = () => Date.now() + clockOffset; // a ward's PC may have the wrong time
export const me = { name: null, wards: [], clinician: false, senior: false };

export async function loadMe() {
  if (me.name) return;
  await startLogin();
  const { name, roles, wards } = await get("/me");
  const clinician = roles.some((role) => role !== "viewer");
  const senior = roles.some((role) => ["charge-nurse", "physician"].includes(role));
  Object.assign(me, { name, wards, clinician, senior });
}

// Returns the answer's text. An error has the server's `status` and `field`, if it answered.
export async function send(path, body, retried = false) {
  const doubt = body ? ", so this may not have been saved. Try again" : "";
  const lost = () => {
    throw new Error(`No answer from the server${doubt}.`);
  };
  const response = await fetch(`/api${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: { ...(await authorization()), ...(body && { "Content-Type": "application/json" }) },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(lost);
  if (response.ok) return response.text().catch(lost);
  const { status } = response;
  if (status === 401 && hasLogin() && !retried) {
    expire();
    return send(path, body, true);
  }
  const { error, field } = await response.json().catch(() => ({}));
  const message = sentence(error ?? `the server had a problem (${status})${doubt}`);
  throw Object.assign(new Error(message), { status, field });
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

async function call(path, body) {
  const data = JSON.parse(await send(path, body));
  const time = data.now_ms ?? data.stay?.now_ms;
  if (time) clockOffset = time - Date.now();
  return data;
}

export const get = (path) => call(path);
export const post = (path, body = {}) => call(path, body);

export const withCursor = (path, cursor) =>
  cursor ? `${path}${path.includes("?") ? "&" : "?"}cursor=${encodeURIComponent(cursor)}` : path;

export async function pages(path, isEnough = () => false) {
  const found = [];
  do found.push(await get(withCursor(path, found.at(-1)?.cursor))); while (
    found.at(-1).cursor && !isEnough(found)
  );
  return found;
}

export const bedsOf = async (ward) =>
  (await pages(`/wards/${ward}/board`)).flatMap((page) => page.beds);

export const byLabel = (a, b) =>
  a.bed.label.localeCompare(b.bed.label, undefined, { numeric: true });

// A stay as someone saw it when they began to act. The server refuses an action if something that
// matters has happened since; `stay` is then brought up to date, to be shown before they try again.
export class SeenStay {
  constructor(stay) {
    this.stay = stay;
  }

  async post(action, body) {
    const path = `/stays/${this.stay.id}`;
    try {
      return await post(`${path}/${action}`, { ...body, seen: this.stay.seen });
    } catch (error) {
      if (error.field === "seen") this.stay = await get(path).catch(() => this.stay);
      throw error;
    }
  }
}
