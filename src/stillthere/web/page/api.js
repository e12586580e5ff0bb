// Requests to the server. A failure becomes an Error whose message names the cause.

export class Offline extends Error {}

// The server understood and said no, so asking again will not help.
export class Refusal extends Error {}

const PATIENCE_MS = 20_000;

let queue = Promise.resolve();

function noAnswer() {
  throw new Offline(
    "The server does not answer.\nKeep this tab open: your changes are saved when stillthere open runs again.",
  );
}

export async function request(method, path, body, signal) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { method, signal, ...json }).catch(noAnswer);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const Kind = response.status < 500 ? Refusal : Error;
  throw new Kind(error ?? `The server answered ${response.status} ${response.statusText}.`);
}

// The server can also die between an answer's head and its body.
export const ask = async (...asked) => (await request(...asked)).json().catch(noAnswer);

// For what others wait behind, and can be asked again.
export const askBriefly = (method, path, body) => ask(method, path, body, AbortSignal.timeout(PATIENCE_MS));

// One at a time, so that a slow answer never replaces a newer one.
export function inTurn(task) {
  const done = queue.then(task);
  queue = done.catch(() => {});
  return done;
}
