// Runs model.wasm, which is compiled from model.cpp. model.h describes the functions that are called here.
import { PAGE_BYTES, instantiate } from "./module.mjs";
import { startHelpers, threadsFor } from "./threads.mjs";

/** library/bytes.h reads, and ignores, up to this many values after a matrix. */
const MARGIN = 16;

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

/** @param {import("./module.mjs").Started} started */
function weightsOf({ model, memory }) {
  const { buffer, byteOffset, byteLength } = arrayAt(memory.buffer, model.model_weights());
  return new Uint8Array(buffer, byteOffset, byteLength);
}

/**
 * @param {import("./module.mjs").Started} started
 * @param {import("./runtime.mjs").Layout} layout
 * @param {number} arena Its address.
 */
function place({ model, memory }, { sizes, offsets, length }, arena) {
  const missing = arena + 4 * (length + MARGIN) - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
  new Int32Array(memory.buffer, model.model_sizes()).set(sizes);
  new Int32Array(memory.buffer, model.model_offsets()).set(offsets);
  model.model_place(arena);
}

/** @type {import("./runtime.mjs").Start} */
export async function start(loadWeights, placed, folder, wantedThreads) {
  if (typeof WebAssembly === "undefined") throw new Error("WebAssembly is not available here.");
  const threads = threadsFor(wantedThreads);
  const starting = instantiate(folder, threads > 1);
  const helping = starting.then((started) => startHelpers(started, threads - 1));
  await loadWeights(starting.then(weightsOf)).catch((error) => {
    helping.then(({ end }) => end(), () => {});
    throw error;
  });
  const [started, helpers] = await Promise.all([starting, helping]);
  const { model, memory } = started;
  const arena = memory.buffer.byteLength;
  try {
    // Too little memory must fail the start, so that `load` goes on to the next backend.
    if (placed) place(started, placed, arena);
  } catch (error) {
    helpers.end();
    throw error;
  }
  /** @type {import("./runtime.mjs").Values[][] | undefined} */
  let ports;
  return {
    threads: 1 + helpers.count,
    run(values, layout) {
      if (layout !== placed || !ports) {
        ports = undefined; // In case there is too little memory.
        if (layout) place(started, layout, arena);
        ports = [model.model_input, model.model_output].map((addressOf) => arraysOf(memory.buffer, addressOf));
        placed = layout;
      }
      const [inputs, outputs] = ports;
      inputs.forEach((input, i) => input.set(values[i]));
      model.model_run(); // runtime.mjs checks the same guards, and says which one failed.
      return outputs.map((output) => output.slice());
    },
    dispose: helpers.end,
  };
}
