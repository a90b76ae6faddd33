// Starts the threads that help with a run. library/threads.h is the other half.
import { PAGE_BYTES } from "./module.mjs";

const [USUAL_THREADS, MOST_THREADS] = [4, 64];
const STACK_BYTES = PAGE_BYTES;
/** A helper that hasn't started by then is done without. */
const PATIENCE_MS = 5000;

/** All that a helper runs. It is text, so that a bundler has no further file to find. */
const HELP = `({ module, memory, workspace }, report) => {
  const { exports } = new WebAssembly.Instance(module, { env: { memory }, relaxed: { madd() {}, dot() {} } });
  exports.__stack_pointer.value = workspace;
  report();
  exports.model_help(workspace);
}`;

const isNode = () => typeof Worker === "undefined" && "process" in globalThis;

/**
 * Only a page that is cross-origin isolated may share memory. A program in node has to ask for threads.
 * @param {number} [wanted]
 */
export function threadsFor(wanted) {
  if (globalThis.crossOriginIsolated) wanted ??= Math.min(navigator.hardwareConcurrency, USUAL_THREADS);
  else if (!isNode()) return 1;
  return Math.min(wanted ?? 1, MOST_THREADS);
}

/** @typedef {{ terminate: () => unknown }} Helper */

/**
 * @param {object} task
 * @returns {Promise<Helper>}
 */
async function startInNode(task) {
  // With a variable and these comments, bundlers leave the import as it is.
  const name = "node:worker_threads";
  const { Worker } = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
  const source = `import("${name}").then((own) => (${HELP})(own.workerData, () => own.parentPort.postMessage(0)))`;
  const worker = new Worker(source, { eval: true, workerData: task });
  await new Promise((resolve, reject) => worker.once("message", resolve).once("error", reject));
  worker.unref();
  return worker;
}

/**
 * @param {object} task
 * @returns {Promise<Helper>}
 */
async function startInBrowser(task) {
  const source = `onmessage = ({ data }) => (${HELP})(data, () => postMessage(0))`;
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  let worker, timer;
  try {
    const started = (worker = new Worker(url));
    await new Promise((onmessage, onerror) => {
      timer = setTimeout(onerror, PATIENCE_MS);
      Object.assign(started, { onmessage, onerror }).postMessage(task);
    });
    return started;
  } catch (error) {
    worker?.terminate();
    throw error;
  } finally {
    clearTimeout(timer);
    URL.revokeObjectURL(url);
  }
}

/** @param {Helper[]} helpers */
const endAll = (helpers) => helpers.forEach((helper) => helper.terminate());
/** For a model that is dropped without being disposed of. */
const dropped = new FinalizationRegistry(endAll);

/**
 * Those that don't start, as under a content security policy, are left out.
 * @param {import("./module.mjs").Started} started
 * @param {number} count
 */
export async function startHelpers(started, count) {
  const { module, memory, model, isShared } = started;
  const pages = Math.ceil((STACK_BYTES + model.model_workspace_bytes()) / PAGE_BYTES);
  const attempts = Array.from({ length: isShared ? count : 0 }, async () => {
    // The stack grows downwards from there.
    const workspace = memory.grow(pages) * PAGE_BYTES + STACK_BYTES;
    return (isNode() ? startInNode : startInBrowser)({ module, memory, workspace });
  });
  const helpers = (await Promise.allSettled(attempts)).flatMap((each) => ("value" in each ? [each.value] : []));
  model.model_count_helpers(helpers.length);
  dropped.register(model, helpers);
  return { count: helpers.length, end: () => endAll(helpers) };
}
