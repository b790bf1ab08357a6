// Cognito's login page, by authorization code with PKCE.

const HOME = `${location.origin}/`;
let login; // null when the local demo serves the page
let refreshing;

const base64url = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_")
    .replaceAll("=", "");
const random = () => base64url(crypto.getRandomValues(new Uint8Array(32)));
// Shared by tabs, so that a notice's link opens without another sign-in.
const stored = () => JSON.parse(localStorage.getItem("tokens") ?? "{}");

export const hasLogin = () => Boolean(login);

export async function start() {
  login = (await (await fetch("/config.json")).json()).login;
  const query = new URLSearchParams(location.search);
  if (!login || !(query.has("code") || query.has("error"))) return;
  const sent = JSON.parse(sessionStorage.getItem("signing-in") ?? "{}");
  sessionStorage.removeItem("signing-in");
  history.replaceState(null, "", HOME);
  const grant = {
    grant_type: "authorization_code",
    code: query.get("code"),
    code_verifier: sent.verifier,
    redirect_uri: HOME,
  };
  if (
    !query.has("code") || !sent.state || query.get("state") !== sent.state ||
    !(await exchange(grant))
  ) {
    throw new Error("Signing in did not work. Reload the page to try again.");
  }
  history.replaceState(null, "", location.origin + sent.path);
}

export async function authorization() {
  if (!login) return {};
  const { refresh_token, expires = 0 } = stored();
  if (Date.now() > expires) {
    refreshing ??= (refresh_token
      ? exchange({ grant_type: "refresh_token", refresh_token })
      : Promise.resolve(false))
      .then((worked) =>
        worked || signIn()
      )
      .finally(() => (refreshing = null));
    await refreshing;
  }
  return { Authorization: `Bearer ${stored().access_token}` };
}

export function expire() {
  localStorage.setItem("tokens", JSON.stringify({ ...stored(), expires: 0 }));
}

export async function signOut() {
  const token = stored().refresh_token;
  localStorage.removeItem("tokens");
  await post("revoke", { token }).catch(() => {}); // the token is gone from this device either way
  location.assign(
    `${login.url}/logout?${new URLSearchParams({ client_id: login.client, logout_uri: HOME })}`,
  );
}

async function signIn() {
  const [verifier, state] = [random(), random()];
  sessionStorage.setItem(
    "signing-in",
    JSON.stringify({ verifier, state, path: location.pathname }),
  );
  const query = new URLSearchParams({
    response_type: "code",
    client_id: login.client,
    redirect_uri: HOME,
    scope: "openid",
    state,
    code_challenge_method: "S256",
    code_challenge: base64url(
      await crypto.subtle.digest("SHA-256", new TextEncoder().encode(verifier)),
    ),
  });
  location.assign(`${login.url}/oauth2/authorize?${query}`);
  return new Promise(() => {}); // the page is leaving
}

async function exchange(grant) {
  const response = await post("token", grant);
  if (response.status === 400) return false;
  if (!response.ok) throw new Error("The sign-in service is not answering.");
  const { access_token, refresh_token = grant.refresh_token, expires_in } = await response.json();
  localStorage.setItem(
    "tokens",
    JSON.stringify({ access_token, refresh_token, expires: Date.now() + 900 * expires_in }),
  );
  return true;
}

function post(endpoint, fields) {
  const body = new URLSearchParams({ client_id: login.client, ...fields });
  return fetch(`${login.url}/oauth2/${endpoint}`, {
    method: "POST",
    body,
    signal: AbortSignal.timeout(10_000),
  });
}
