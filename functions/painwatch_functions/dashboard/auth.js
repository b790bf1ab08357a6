// Cognito's login page, by authorization code with PKCE.
//
// The login keeps a cookie that signs the same person in again unasked, and only a visit to its
// /logout ends that. So from Sign out until some tab has come back from there, "logout-due" is set,
// and every tab that would go to sign in goes to /logout instead.

const { document, history } = globalThis;
const HOME = `${location.origin}/`;
const LOGOUT_ROUND_TRIP_MS = 20_000;
const leaving = new Promise(() => {}); // awaited once the page is on its way elsewhere
let login; // null when the local demo serves the page
let refreshing, refused, hasLeft;

const base64url = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes)))
    .replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const random = () => base64url(crypto.getRandomValues(new Uint8Array(32)));
// Shared by tabs, so that a notice's link opens without another sign-in.
const stored = () => JSON.parse(localStorage.getItem("tokens") ?? "{}");
const store = (tokens) => localStorage.setItem("tokens", JSON.stringify(tokens));

export const hasLogin = () => Boolean(login);
export const lastSignOut = () => localStorage.getItem("last-sign-out");

// Finishes a sign-in or a sign-out that the browser has just come back from.
export async function startLogin() {
  if (refused) throw refused; // trying again unasked could go round the login for ever
  if (login !== undefined) return;
  ({ login } = await fetch("/config.json", { signal: AbortSignal.timeout(10_000) })
    .then((answer) => answer.ok ? answer.json() : Promise.reject())
    .catch(() => Promise.reject(new Error("No answer from the server."))));
  if (!login) return;
  noteReturnFromLogout();
  const query = new URLSearchParams(location.search);
  if (query.has("code") || query.has("error")) await finishSignIn(query);
}

export async function authorization() {
  if (hasLeft) await leaving;
  if (!login) return {};
  if (Date.now() > (stored().expires ?? 0)) {
    await (refreshing ??= renew().finally(() => (refreshing = null)));
  }
  return { Authorization: `Bearer ${stored().access_token}` };
}

export function expire() {
  if (stored().access_token) store({ ...stored(), expires: 0 });
}

export function signOut() {
  const token = stored().refresh_token;
  localStorage.setItem("logout-due", "yes");
  localStorage.setItem("last-sign-out", random());
  localStorage.removeItem("tokens");
  // Not waited for: it outlives the page, and the token is gone from this device either way.
  if (token) post("revoke", { token }, { keepalive: true }).catch(() => {});
  return logOut();
}

function logOut() {
  sessionStorage.clear();
  sessionStorage.setItem("left-for-logout", Date.now());
  document.body.replaceChildren("Signing out…");
  const query = new URLSearchParams({ client_id: login.client, logout_uri: HOME });
  return leaveFor(`${login.url}/logout?${query}`);
}

// Back, or a much later visit, means that /logout was not reached.
function noteReturnFromLogout() {
  const awayMs = Date.now() - Number(sessionStorage.getItem("left-for-logout"));
  sessionStorage.removeItem("left-for-logout");
  const how = performance.getEntriesByType("navigation")[0]?.type ?? "navigate";
  if (awayMs < LOGOUT_ROUND_TRIP_MS && how === "navigate") localStorage.removeItem("logout-due");
}

async function renew() {
  const { refresh_token } = stored();
  const tokens = refresh_token && await exchange({ grant_type: "refresh_token", refresh_token });
  // Someone may have signed out while the answer was on its way.
  if (tokens && stored().refresh_token === refresh_token) store({ ...stored(), ...tokens });
  else await signIn();
}

async function signIn() {
  const [verifier, state] = [random(), random()];
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier));
  if (localStorage.getItem("logout-due")) return logOut();
  const sent = { verifier, state, path: location.pathname };
  sessionStorage.setItem("signing-in", JSON.stringify(sent));
  const query = new URLSearchParams({
    response_type: "code",
    client_id: login.client,
    redirect_uri: HOME,
    scope: "openid",
    state,
    code_challenge_method: "S256",
    code_challenge: base64url(digest),
  });
  return leaveFor(`${login.url}/oauth2/authorize?${query}`);
}

async function finishSignIn(query) {
  const sent = JSON.parse(sessionStorage.getItem("signing-in") ?? "{}");
  sessionStorage.removeItem("signing-in");
  const ours = query.has("code") && sent.state && query.get("state") === sent.state;
  history.replaceState(null, "", ours ? location.origin + sent.path : HOME);
  const tokens = ours && await exchange({
    grant_type: "authorization_code",
    code: query.get("code"),
    code_verifier: sent.verifier,
    redirect_uri: HOME,
  });
  if (!tokens) {
    const message = "Signing in did not work. Reload the page to try again.";
    throw (refused = Object.assign(new Error(message), { status: 403 }));
  }
  if (localStorage.getItem("logout-due")) return logOut();
  store({ ...tokens, sign_in: sent.state });
}

// Returns null if the login refuses the grant.
async function exchange(grant) {
  const response = await post("token", grant).catch(() => null);
  if (response?.status === 400) return null;
  if (!response?.ok) throw new Error("The sign-in service is not answering.");
  const { access_token, refresh_token = grant.refresh_token, expires_in } = await response.json();
  return { access_token, refresh_token, expires: Date.now() + 0.9 * 1000 * expires_in };
}

function post(endpoint, fields, options = { signal: AbortSignal.timeout(10_000) }) {
  const body = new URLSearchParams({ client_id: login.client, ...fields });
  return fetch(`${login.url}/oauth2/${endpoint}`, { method: "POST", body, ...options });
}

function leaveFor(address) {
  if (!hasLeft) location.assign(address);
  hasLeft = true;
  return leaving;
}

// Another tab has signed out, or signed in, perhaps as someone else.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  const signInOf = (tokens) => JSON.parse(tokens ?? "{}").sign_in;
  if (key !== "tokens" || hasLeft) return;
  if (!newValue || signInOf(oldValue) !== signInOf(newValue)) location.reload();
});
// Back can bring the page out of the browser's cache as it was when it left.
addEventListener("pageshow", ({ persisted }) => persisted && hasLeft && location.reload());
