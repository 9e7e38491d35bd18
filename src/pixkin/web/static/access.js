// The secrets that let this page in. They live in localStorage, which belongs to one host and port: a cookie would go
// to every server on this machine. Modules that import this one do not run until the server has let the page in.

const RESTARTED = "pixkin was restarted. Open the new link that it printed, in another tab. This page then carries on.";
const REPLACED = "pixkin now serves another collection at this address. Reload the page to see that one.";

const away = (message) => Object.assign(new Error(message), { away: true });
const stored = () => JSON.parse(localStorage.getItem("credentials"));
const bearer = ({ token }) => ({ authorization: `Bearer ${token}` });

async function admission() {
  const meta = document.querySelector("meta[name=credentials]");
  const granted = JSON.parse(meta.content);
  meta.remove(); // or a saved copy of the page would hold the token
  if (granted) {
    localStorage.setItem("credentials", JSON.stringify(granted));
    return granted;
  }
  for (;;) {
    const changed = new Promise((resolve) => addEventListener("storage", resolve, { once: true }));
    const known = stored();
    const reply = known && (await fetch("/api/status", { headers: bearer(known) }).catch(() => null));
    if (known && reply?.status !== 401) return known;
    document.querySelector("#locked").hidden = false;
    await changed;
  }
}

let held = await admission();
document.querySelector("#locked").remove();

// Takes up what another tab got after a restart, unless the ids on this page would then mean other pictures.
function current() {
  const known = stored();
  if (known?.collection === held.collection && known.token !== held.token) {
    const old = held.key;
    held = known;
    for (const link of document.querySelectorAll(`a[href*="${old}"]`)) link.href = link.href.replace(old, held.key);
  }
  return held;
}

// An address under /api for an <img> or a link, which cannot send a header. The key is new at each start, so the
// browser's cache never mixes up two collections.
export const keyed = (address) => `${address}${address.includes("?") ? "&" : "?"}key=${current().key}`;

// As fetch, with the token. It rejects, with a message for the user, if the server is away or does not know the token.
export async function authorised(address, options = {}) {
  const reply = await fetch(address, { ...options, headers: { ...options.headers, ...bearer(current()) } }).catch((error) => {
    throw options.signal?.aborted ? error : away("The pixkin server is not answering. Is it still running?");
  });
  if (reply.status !== 401) return reply;
  throw away((stored() ?? held).collection === held.collection ? RESTARTED : REPLACED);
}
