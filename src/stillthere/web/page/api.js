// Requests to the server. A failure becomes an Error whose message names the cause.

export class Offline extends Error {}

export const NO_ANSWER =
  "The server does not answer.\nAll that was saved is safe. Run stillthere open again to go on.";

function noAnswer() {
  throw new Offline(NO_ANSWER);
}

export async function request(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { method, ...json }).catch(noAnswer);
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered ${response.status} ${response.statusText}.`);
}

// The server can also die between an answer's head and its body.
export const ask = async (method, path, body) => (await request(method, path, body)).json().catch(noAnswer);
