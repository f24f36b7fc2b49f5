// The service worker. Each version of the site has a cache of its own, so a page never mixes two.

/** `cargo xtask site` fills this in. @type {{version: string, files: string[], later: string[]}} */
const SITE = { version: "", files: [], later: [] };

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));
// Several sites may share one host.
const prefix = `hypergrasp ${worker.registration.scope} `;
const open = () => caches.open(prefix + SITE.version);

/** @param {string} file */
const address = (file) => new URL(file, worker.registration.scope).href;

worker.addEventListener("install", (event) => {
  // The browser's own cache may hold an older version's files, so the server is asked about each.
  const requests = SITE.files.map((file) => new Request(address(file), { cache: "no-cache" }));
  event.waitUntil(open().then((cache) => cache.addAll(requests)));
});

worker.addEventListener("activate", (event) => {
  const tidy = async () => {
    const old = (await caches.keys()).filter((name) => name.startsWith(prefix) && name !== prefix + SITE.version);
    await Promise.all(old.map((name) => caches.delete(name)));
    await worker.clients.claim();
  };
  event.waitUntil(tidy());
});

// A new version waits until the user asks for it, or closes the site.
worker.addEventListener("message", () => void worker.skipWaiting());

/** @param {string} url */
async function answer(url) {
  const cache = await open();
  const kept = await cache.match(url);
  if (kept) return kept;
  const response = await fetch(url, { cache: "no-cache" });
  if (response.ok) await cache.put(url, response.clone()).catch(() => {});
  return response;
}

worker.addEventListener("fetch", (event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/\/index\.html$/, "/");
  if ([...SITE.files, ...SITE.later].some((file) => address(file) === url)) event.respondWith(answer(url));
});
