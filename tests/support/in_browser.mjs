// Serves the given folder on the loopback interface, and has Chromium run the jobs that its jobs.json lists.
// Their results go to results.json. browser_page.mjs is the other half.
// usage: node in_browser.mjs FOLDER plain|isolated
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { launchChromium } from "./chromium.mjs";

const [folder, kind] = process.argv.slice(2);
const isolation = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };
const types = { ".html": "text/html", ".mjs": "text/javascript", ".wasm": "application/wasm" };

fs.copyFileSync(new URL("./browser_page.mjs", import.meta.url), path.join(folder, "browser_page.mjs"));
const server = http.createServer((request, response) => {
  if (kind === "isolated") response.setHeaders(new Headers(isolation));
  const { pathname } = new URL(request.url, "http://127.0.0.1");
  if (pathname === "/") return response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html>");
  const file = path.join(folder, pathname);
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": types[path.extname(file)] ?? "application/octet-stream" });
  response.end(fs.readFileSync(file));
});
await once(server.listen(0, "127.0.0.1"), "listening");

const browser = await launchChromium(path.join(folder, "profile"));
try {
  const page = await browser.open(`http://127.0.0.1:${server.address().port}/`);
  const results = await page.evaluate('import("/browser_page.mjs").then(({ runJobs }) => runJobs())');
  fs.writeFileSync(path.join(folder, "results.json"), results);
} finally {
  await browser.close();
  server.close();
}
