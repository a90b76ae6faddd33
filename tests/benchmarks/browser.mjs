// Times exported code beside onnxruntime-web in one Chromium, on ONNX models with one input: an image, or tokens.
// usage: node browser.mjs [--backend webassembly|webgpu|webgl] [--threads N] [--starts N] [--warm-up N] [--runs N] MODEL...
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import http from "node:http";
import os from "node:os";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { parseArgs } from "node:util";
import { launchChromium } from "../support/chromium.mjs";

const BUILD = path.join(import.meta.dirname, "..", "..", "build");
const PACKAGES = path.join(BUILD, "benchmark-packages");
const PEER = "onnxruntime-web@1.31.1";
const PROVIDERS = { webassembly: "wasm", webgpu: "webgpu", webgl: "webgl" };
/** They let a page have threads, and a finer clock. */
const ISOLATION = { "cross-origin-opener-policy": "same-origin", "cross-origin-embedder-policy": "require-corp" };
const TYPES = { ".mjs": "text/javascript", ".wasm": "application/wasm" };

// These three run in the page. Each of the first two leaves a function `infer` there.
async function loadOurs({ threads }) {
  const model = await (await import("/export/model.mjs")).load({ threads });
  globalThis.infer = async (values) => (await model.run({ [model.inputs[0].name]: values }))[model.outputs[0].name];
}

async function loadTheirs({ provider, shape, threads, isText }) {
  const ort = await import(`/ort/ort.${provider}.min.mjs`);
  ort.env.wasm.numThreads = threads;
  const session = await ort.InferenceSession.create("/model/model.onnx", { executionProviders: [provider] });
  const tensorOf = (values) => new ort.Tensor(isText ? BigInt64Array.from(values, BigInt) : values, shape);
  globalThis.infer = async (values) =>
    (await session.run({ [session.inputNames[0]]: tensorOf(values) }))[session.outputNames[0]].data;
}

async function timeRun(withAnswer) {
  const start = performance.now();
  const answer = await globalThis.infer(globalThis.input);
  const end = performance.now();
  return { time: end - start, sinceStart: end - globalThis.start, answer: withAnswer && Array.from(answer) };
}

/** Serves each folder under its name, from memory, and counts the bytes of all but the weights. */
async function serve(folders) {
  const files = new Map();
  const shipped = new Map();
  const server = http.createServer((request, response) => {
    response.setHeaders(new Headers(ISOLATION));
    const [, folder, ...rest] = new URL(request.url, "http://localhost").pathname.split("/");
    if (folder === "") return response.writeHead(200, { "content-type": "text/html" }).end("<!doctype html>");
    const file = Object.hasOwn(folders, folder) && path.join(folders[folder], ...rest);
    if (!file || !fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(404).end();
    if (!files.has(file)) files.set(file, fs.readFileSync(file));
    const bytes = files.get(file);
    if (!/\.(onnx|bin)$/.test(file)) shipped.set(file, bytes.length);
    const type = TYPES[path.extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { "content-type": type, "content-length": bytes.length }).end(bytes);
  });
  await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
  const bytesFrom = (folder) =>
    [...shipped].reduce((sum, [file, bytes]) => sum + (file.startsWith(folders[folder]) ? bytes : 0), 0);
  return { url: `http://127.0.0.1:${server.address().port}/`, bytesFrom, close: () => server.close() };
}

/** A new page, and its first result. */
async function startCold(browser, url, load, settings) {
  const page = await browser.open(url);
  await pause(1000); // For the new process to start, and the last one to end.
  const value = settings.isText ? "1 + i * i % 1000" : "Math.sin(i * i)";
  const first = await page.evaluate(`
    globalThis.input = Float32Array.from({ length: ${settings.shape.join("*")} }, (_, i) => ${value});
    globalThis.start = performance.now();
    (${load})(${JSON.stringify(settings)}).then(() => (${timeRun})(true))`);
  return { page, ...first };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** The contestants take turns throughout, so that both meet the same load on the machine. */
async function race(browser, url, settings, options) {
  const sides = [loadOurs, loadTheirs].map((load) => ({ load, firsts: [], times: [] }));
  for (let start = 0; start < Number(options.starts); start++) {
    for (const side of sides) {
      await side.page?.close();
      Object.assign(side, await startCold(browser, url, side.load, settings));
      side.firsts.push(side.sinceStart);
    }
  }
  for (let run = -Number(options["warm-up"]); run < Number(options.runs); run++) {
    for (const side of sides) {
      // Idle threads spin for a while, and would take a core from the other side.
      if (settings.threads > 1) await pause(100);
      const { time } = await side.page.evaluate(`(${timeRun})(false)`);
      if (run >= 0) side.times.push(time);
    }
  }
  await Promise.all(sides.map(({ page }) => page.close()));
  return sides.map(({ firsts, times, answer }) => (
    { first: median(firsts), steady: median(times), best: Math.min(...times), answer }));
}

/** Returns how many times as fast the exported code is. */
function report(name, [ours, theirs], server) {
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const difference = largest(ours.answer.map((value, i) => value - theirs.answer[i])) / largest(theirs.answer);
  const pair = (key) =>
    `${ours[key].toFixed(1)} ms | ${theirs[key].toFixed(1)} ms | ${(theirs[key] / ours[key]).toFixed(2)}×`;
  const sizes = ["export", "ort"].map((folder) => `${(server.bytesFrom(folder) / 1000).toFixed(0)} KB`).join(" | ");
  console.log(`| ${name} | ${["steady", "best", "first"].map(pair).join(" | ")} | ${sizes} | ${difference.toExponential(1)} |`);
  // In a quantized network, one rounding that falls the other way moves all that follows by whole steps.
  if (!(difference < (name.endsWith("_int8") ? 0.06 : 1e-3))) process.exitCode = 1;
  return theirs.steady / ours.steady;
}

const option = (value) => ({ type: "string", default: value });
const { values: options, positionals: models } = parseArgs({
  options: {
    backend: option("webassembly"),
    threads: option("1"),
    starts: option("3"),
    "warm-up": option("5"),
    runs: option("21"),
  },
  allowPositionals: true,
});
const axiscope = (...args) => execFileSync(path.join(BUILD, "axiscope"), args, { encoding: "utf8" });
execFileSync("npm", ["install", "--silent", "--no-package-lock", "--prefer-offline", "--prefix", PACKAGES, PEER]);
const work = fs.mkdtempSync(path.join(os.tmpdir(), "axiscope-"));
const browser = await launchChromium(path.join(work, "profile"));
try {
  console.log(`${options.backend} in ${browser.product}; in each pair, Axiscope and then ${PEER}`);
  console.log("| Model | Steady | | Faster | Best run | | Faster | First result | | Sooner | Code | | Difference |");
  console.log(`${"|-".repeat(13)}|`);
  let product = 1;
  for (const model of models) {
    const folders = {
      export: path.join(work, "export"),
      model: work,
      ort: path.join(PACKAGES, "node_modules", "onnxruntime-web", "dist"),
    };
    fs.copyFileSync(model, path.join(work, "model.onnx"));
    axiscope("export", model, "--target", options.backend, "-o", folders.export);
    const { shape, type } = JSON.parse(axiscope("info", model, "--json")).inputs[0];
    const server = await serve(folders);
    const settings = { provider: PROVIDERS[options.backend], shape, threads: Number(options.threads), isText: type === "int64" };
    product *= report(path.parse(model).name, await race(browser, server.url, settings, options), server);
    server.close();
  }
  console.log(`Geometric mean of the steady state: ${(product ** (1 / models.length)).toFixed(2)}×`);
} finally {
  await browser.close();
  fs.rmSync(work, { recursive: true, maxRetries: 5 });
}
