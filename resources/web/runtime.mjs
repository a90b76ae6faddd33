// What every exported model needs, whatever its backend: its files, its weights and the checks of a run.

/** @typedef {Float32Array | Int32Array} Values */
/** @typedef {{ name: string, shape: number[], order: (string | null)[], type: string }} Port An input or an output. */

/**
 * Gives the weights as float32 and int32. If `into` is given, they are written there; a promise of it lets the
 * download begin sooner.
 * @typedef {(into?: Uint8Array | Promise<Uint8Array>) => Promise<Uint8Array>} LoadWeights
 */

/**
 * What follows from a model's open sizes. Memory is counted in values of four bytes.
 * @typedef {object} Layout
 * @property {number[]} sizes The numbers that the kernels need.
 * @property {number[]} offsets Of each place in memory.
 * @property {number} length Of the whole memory.
 */

/**
 * A backend's part. `run` gets checked inputs in the model's sequence, is never called while it is running, and
 * returns arrays that the caller may keep and change: the outputs, and then the inner results that guards read.
 * @typedef {object} Network
 * @property {(inputs: Values[], layout?: Layout) => Values[] | Promise<Values[]>} run
 * @property {() => void} [dispose]
 * @property {number} [threads]
 * @property {number} [mostBytes] The device's limit for a layout.
 */

/**
 * What network.mjs exports as `start`. It throws where the backend is not available.
 * @typedef {(loadWeights: LoadWeights, layout?: Layout, folder?: URL, threads?: number) => Promise<Network>} Start
 */

/** @typedef {{ folder?: string | URL, sizes?: Record<string, number>, threads?: number }} Options What `load` is given. */

/**
 * A condition on integers without which the results would be wrong.
 * @typedef {object} Guard
 * @property {number} port Counting the inputs, and then what the network returns.
 * @property {string} subject
 * @property {number[][]} [ranges] A run is exact if it keeps to the first range of each guard, or to the second, etc.
 * @property {number[]} [tableSizes] The values index tables of these lengths, in turn.
 * @property {boolean} [isDivisor]
 */

/**
 * @typedef {object} Description
 * @property {string} backend
 * @property {Port[]} inputs
 * @property {Port[]} outputs
 * @property {Guard[]} guards
 * @property {Layout} [layout] Only with open sizes.
 * @property {{ url: URL, storedBytes: number, bytes: number, decode?: (stored: Uint8Array, into: Uint8Array) => void }} weights
 */

/** @param {URL} url */
const failureOf = (url) => (/** @type {unknown} */ cause) => {
  const advice = "Put the exported file there, or give load() the exported folder's address as { folder }.";
  throw new Error(`${url} can't be loaded (${cause instanceof Error ? cause.message : cause}). ${advice}`, { cause });
};

/**
 * @param {string | URL} folder
 * @returns {URL} It ends in a slash, so that names can be resolved against it.
 */
function folderUrl(folder) {
  try {
    return new URL(String(folder).replace(/\/*$/, "/"), globalThis.location?.href);
  } catch (cause) {
    throw new TypeError(`The folder "${folder}" is not a URL. In node, make one with pathToFileURL().`, { cause });
  }
}

/**
 * Reads from disk in node, and from the server in a browser.
 * @param {URL} url
 */
async function open(url) {
  if (url.protocol === "file:") {
    // With a variable and these comments, bundlers leave the import as it is.
    const name = "node:fs/promises";
    const fileSystem = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
    return new Response(await fileSystem.readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  return response;
}

/** @param {URL} url */
export async function readFile(url) {
  return new Uint8Array(await open(url).then((response) => response.arrayBuffer()).catch(failureOf(url)));
}

/**
 * Puts each part in its place as it arrives, which saves a copy of the whole. Returns the file's length.
 * @param {Response} response
 * @param {Uint8Array} into
 */
async function streamInto(response, into) {
  const reader = response.body?.getReader();
  let length = 0;
  for (let part; (part = (await reader?.read())?.value); length += part.length) {
    if (length + part.length <= into.length) into.set(part, length);
  }
  return length;
}

/**
 * @param {Description["weights"]} weights
 * @param {Parameters<LoadWeights>[0]} place
 */
async function loadWeights({ url, storedBytes, bytes, decode }, place = new Uint8Array(bytes)) {
  const [response, into] = await Promise.all([open(url).catch(failureOf(url)), place]);
  const stored = decode ? new Uint8Array(storedBytes) : into;
  const length = await streamInto(response, stored).catch(failureOf(url));
  if (length !== storedBytes) {
    throw new Error(`${url} has ${length} bytes, but this model's weights have ${storedBytes}. Export it again.`);
  }
  decode?.(stored, into);
  return into;
}

/**
 * @param {Record<string, ArrayLike<number>>} feeds
 * @param {Port} port
 * @returns A copy, so that the caller may go on to fill its array anew. Integers have not yet been cut to 32 bits.
 */
function takeInput(feeds, { name, shape, type }) {
  const given = Object.hasOwn(feeds ?? {}, name) ? feeds[name] : undefined;
  if (given === undefined || given === null) throw new TypeError(`The input "${name}" is missing.`);
  const count = shape.reduce((product, extent) => product * extent, 1);
  if (given.length !== count) {
    throw new RangeError(`The input "${name}" needs ${count} values (${shape.join("×")}), but has ${given.length}.`);
  }
  return type === "float32" ? new Float32Array(given) : new Float64Array(given);
}

/**
 * Throws unless the arrays keep to the guards.
 * @param {Guard[]} guards
 * @param {(Values | Float64Array)[]} arrays
 */
function enforce(guards, arrays) {
  for (const { port, subject, tableSizes, isDivisor } of guards) {
    if (isDivisor && arrays[port].some((value) => Math.abs(value) < 1)) {
      throw new RangeError(`${subject} has a 0, by which an integer is divided.`);
    }
    for (let i = 0; tableSizes && i < arrays[port].length; i++) {
      const index = arrays[port][i], size = tableSizes[i % tableSizes.length];
      if (index < -size || index >= size) {
        throw new RangeError(`${subject} has the index ${index}, but its table has ${size} entries.`);
      }
    }
  }
  const breachOf = (/** @type {number} */ choice) => {
    for (const { port, subject, ranges } of guards) {
      if (!ranges) continue;
      const [lowest, highest] = ranges[choice];
      const at = arrays[port].findIndex((value) => !(value >= lowest && value <= highest));
      if (at >= 0) return `${subject} must lie from ${lowest} to ${highest} for the model's integers to be exact, but its element ${at} does not.`;
    }
  };
  const choices = guards.find(({ ranges }) => ranges)?.ranges;
  if (choices?.every((_, choice) => breachOf(choice))) throw new RangeError(breachOf(0));
}

/**
 * @param {Description} description
 * @param {Start} start
 * @param {Options} [options]
 * @param {() => Description} current The description at the present sizes.
 */
export async function createModel(description, start, options, current = () => description) {
  const { backend, inputs, outputs } = description;
  const threads = options?.threads;
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1)) {
    throw new RangeError(`The number of threads must be a whole number from 1 on, but is ${String(threads)}.`);
  }
  const folder = options?.folder === undefined ? undefined : folderUrl(options.folder);
  const weights = { ...description.weights, ...(folder && { url: new URL("weights.bin", folder) }) };
  /** @type {Network | null} */
  let network = await start((into) => loadWeights(weights, into), description.layout, folder, threads);
  // All runs work in the same memory, so each waits for the one before.
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();

  /** @param {Record<string, ArrayLike<number>>} feeds */
  async function run(feeds) {
    const running = network;
    if (running === null) throw new Error("The model has been disposed of. Load it again.");
    const { inputs, guards, layout } = current();
    const given = inputs.map((port) => takeInput(feeds, port));
    enforce(guards.filter(({ port }) => port < inputs.length), given);
    const values = given.map((array) => (array instanceof Float32Array ? array : new Int32Array(array)));
    const turn = queue.then(() => running.run(values, layout));
    queue = turn.catch(() => {});
    const results = await turn;
    if (guards.some(({ port }) => port >= inputs.length)) enforce(guards, [...values, ...results]);
    return Object.fromEntries(outputs.map(({ name }, i) => [name, results[i]]));
  }

  async function dispose() {
    const ending = network;
    network = null;
    await queue;
    ending?.dispose?.();
  }

  return { backend, threads: network.threads ?? 1, ...structuredClone({ inputs, outputs }), run, dispose };
}
