// Runs model.wasm, which is compiled from model.cpp. model.h describes the functions that are called here.
import { readFile } from "./runtime.mjs";

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {() => number} model_weights
 * @property {(index: number) => number} model_input
 * @property {(index: number) => number} model_output
 * @property {() => number} model_run
 * @property {() => number} model_sizes Only with open sizes, as are the next two. model.cpp describes them.
 * @property {() => number} model_offsets
 * @property {(memory: number, length: number) => number} model_place
 */

const PAGE_BYTES = 65536;

/**
 * @param {URL} [folder]
 * @returns {Promise<Exports>}
 */
async function instantiate(folder) {
  // Bundlers look for just this way of naming a file.
  const url = folder ? new URL("model.wasm", folder) : new URL("./model.wasm", import.meta.url);
  const bytes = await readFile(url);
  try {
    return /** @type {Exports} */ ((await WebAssembly.instantiate(bytes)).instance.exports);
  } catch (cause) {
    throw new Error(`${url} can't be started. It must be whole, and needs 128-bit SIMD and enough memory.`, { cause });
  }
}

/**
 * A view of the values of a ModelArray. It is valid until the memory grows.
 * @param {ArrayBuffer} memory
 * @param {number} address
 */
function arrayAt(memory, address) {
  const [values, length, isInteger] = new Uint32Array(memory, address, 3);
  return isInteger ? new Int32Array(memory, values, length) : new Float32Array(memory, values, length);
}

/**
 * @param {ArrayBuffer} memory
 * @param {(index: number) => number} addressOf
 */
function arraysOf(memory, addressOf) {
  const arrays = [];
  while (addressOf(arrays.length) !== 0) arrays.push(arrayAt(memory, addressOf(arrays.length)));
  return arrays;
}

/** @param {Exports} model */
function weightsOf(model) {
  const { buffer, byteOffset, byteLength } = arrayAt(model.memory.buffer, model.model_weights());
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/**
 * @param {Exports} model
 * @param {import("./runtime.mjs").Layout} layout
 * @param {number} arena Its address.
 */
function place(model, { sizes, offsets, length }, arena) {
  const { memory } = model;
  new Int32Array(memory.buffer, model.model_sizes()).set(sizes);
  new Int32Array(memory.buffer, model.model_offsets()).set(offsets);
  const missing = arena + 4 * (length + model.model_place(arena, length)) - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
}

/** @type {import("./runtime.mjs").Start} */
export async function start(loadWeights, placed, folder) {
  if (typeof WebAssembly === "undefined") throw new Error("WebAssembly is not available here.");
  const starting = instantiate(folder);
  await loadWeights(starting.then(weightsOf));
  const model = await starting;
  const arena = model.memory.buffer.byteLength;
  const portsAt = (/** @type {typeof placed} */ layout) => {
    if (layout) place(model, layout, arena);
    return [model.model_input, model.model_output].map((addressOf) => arraysOf(model.memory.buffer, addressOf));
  };
  let [inputs, outputs] = portsAt(placed);
  return {
    run(values, layout) {
      if (layout !== placed) {
        placed = undefined; // In case there is too little memory.
        [inputs, outputs] = portsAt(layout);
        placed = layout;
      }
      inputs.forEach((input, i) => input.set(values[i]));
      model.model_run(); // runtime.mjs checks the same guards, and says which one failed.
      return outputs.map((output) => output.slice());
    },
  };
}
