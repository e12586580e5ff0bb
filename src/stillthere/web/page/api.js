// Requests to the server. A failure becomes an Error whose message names the cause.

export class Offline extends Error {}

export async function request(method, path, body) {
  const json = body && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { method, ...json }).catch(() => {
    throw new Offline(
      "The server does not answer.\nAll that was saved is safe. Run stillthere open again to go on.",
    );
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `The server answered ${response.status} ${response.statusText}.`);
}

export const ask = async (method, path, body) => (await request(method, path, body)).json();
