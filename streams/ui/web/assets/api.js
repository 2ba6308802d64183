// Calls to the views. The token stays in this tab's session storage, and travels only in a header.

const PATIENCE_MS = { GET: 15_000, POST: 300_000 };

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => (value ? sessionStorage.setItem("token", value) : sessionStorage.removeItem("token")),
};

/** Resolves to the answer's JSON, or a blob. A failure's message is a sentence, and its `status` HTTP's or 0. */
export async function ask(path, body) {
  const method = body ? "POST" : "GET";
  const headers = { "Content-Type": "application/json", ...(token.get() && { Authorization: `Bearer ${token.get()}` }) };
  const signal = AbortSignal.timeout(PATIENCE_MS[method]);
  const fail = (message, status) => Promise.reject(Object.assign(new Error(message), { status }));
  const response = await fetch(`api/${path}`, { method, headers, signal, body: JSON.stringify(body) })
    .catch(() => fail("geosim does not answer at this address.", 0));
  const isJson = response.headers.get("Content-Type")?.includes("json");
  if (response.ok) return isJson ? response.json() : response.blob();
  return fail((isJson && (await response.json()).error) || `The answer was HTTP ${response.status}.`, response.status);
}

let described;

/** The values that a field of a look-up can take, from the OpenAPI document. */
export async function choices(name) {
  described ??= await ask("openapi.json");
  return described.components.schemas.GetNeighbours.properties[name].enum;
}

export function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

export function download(blob, name) {
  const anchor = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  anchor.click();
  setTimeout(() => URL.revokeObjectURL(anchor.href), 60_000);
}
