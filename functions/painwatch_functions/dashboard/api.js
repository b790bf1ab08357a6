// Calls to the API, and the server's clock.

import { authorization, expire, hasLogin } from "./auth.js";

let clockOffset = 0;
export const now = () => Date.now() + clockOffset; // a ward's PC may have the wrong time

export async function send(path, body, retried = false) {
  const headers = {
    ...(await authorization()),
    ...(body && { "Content-Type": "application/json" }),
  };
  const options = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers };
  const response = await fetch(`/api${path}`, { ...options, signal: AbortSignal.timeout(12_000) })
    .catch(() => {
      throw new Error(
        body
          ? "No answer from the server, so this may not have been saved. Try again."
          : "No answer from the server.",
      );
    });
  if (response.status === 401 && hasLogin() && !retried) {
    expire();
    return send(path, body, true);
  }
  if (response.ok) return response;
  const { error = `the server answered ${response.status}` } = await response.json().catch(
    () => ({}),
  );
  throw Object.assign(new Error(`${error[0].toUpperCase()}${error.slice(1)}.`), {
    status: response.status,
  });
}

export async function get(path, body) {
  const data = await (await send(path, body)).json();
  const time = data.now_ms ?? data.stay?.now_ms;
  if (time) clockOffset = time - Date.now();
  return data;
}

export const post = (path, body = {}) => get(path, body);

export async function pages(path, limit = Infinity) {
  const found = [await get(path)];
  while (found.at(-1).cursor && found.length < limit) {
    found.push(
      await get(
        `${path}${path.includes("?") ? "&" : "?"}cursor=${encodeURIComponent(found.at(-1).cursor)}`,
      ),
    );
  }
  return found;
}

export async function bedsOf(ward) {
  const beds = (await pages(`/wards/${ward}/board`)).flatMap((page) => page.beds);
  const opened = (row) =>
    row.stay?.alerts.find((alert) => alert.kind !== "technical")?.opened_ms ?? 0;
  return beds.sort((a, b) => a.rank - b.rank || opened(a) - opened(b) || byLabel(a, b));
}

export const byLabel = (a, b) =>
  a.bed.label.localeCompare(b.bed.label, undefined, { numeric: true });
