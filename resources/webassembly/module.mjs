// Compiles model.wasm. The one file serves every browser, since two things in it are adapted here: whether its memory
// is shared among threads, and whether it uses relaxed SIMD.
import { readFile } from "./runtime.mjs";

/**
 * @typedef {object} Exports model.h describes the first four, and library/threads.h and relaxed.h the last three.
 * @property {() => number} model_weights
 * @property {(index: number) => number} model_input
 * @property {(index: number) => number} model_output
 * @property {() => number} model_run
 * @property {() => number} model_sizes Only with open sizes, as are the next two. model.cpp describes them.
 * @property {() => number} model_offsets
 * @property {(memory: number) => void} model_place
 * @property {() => number} model_workspace_bytes
 * @property {(count: number) => void} model_count_helpers
 * @property {() => void} [model_try_relaxed] Only with matrix products.
 */

/** @typedef {{ module: WebAssembly.Module, memory: WebAssembly.Memory, model: Exports, isShared: boolean }} Started */

export const PAGE_BYTES = 65536;
/** 4 GB, of which only what is used takes up memory. */
const MOST_PAGES = 65536;

const [IMPORT_SECTION, CODE_SECTION, FUNCTION, CALL, NOP] = [2, 10, 0, 0x10, 0x01];
const [OWN_MEMORY, SHARED_MEMORY] = [1, 3];
/** What the functions in library/relaxed.h stand for: f32x4.relaxed_madd and i32x4.relaxed_dot_i8x16_i7x16_add_s. */
const INSTRUCTIONS = new Map([["madd", [0xfd, 0x85, 0x02]], ["dot", [0xfd, 0x93, 0x02]]]);

/**
 * Finds the places that may be changed, in a module's binary format.
 * @param {Uint8Array} bytes
 */
function survey(bytes) {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0, byte = 128; byte >= 128; shift += 7) value += ((byte = bytes[at++]) & 127) * 2 ** shift;
    return value;
  };
  const name = () => String.fromCharCode(...bytes.subarray(at + 1, (at += 1 + bytes[at])));
  const found = { functions: /** @type {string[]} */ ([]), memoryKind: 0, pages: 0, code: 0, codeEnd: 0 };
  while (at < bytes.length) {
    const [section, length] = [number(), number()], end = at + length;
    if (section === CODE_SECTION) Object.assign(found, { code: at, codeEnd: end });
    for (let count = section === IMPORT_SECTION ? number() : 0; count > 0 && at < end; count--, number()) {
      const [, field] = [name(), name()];
      if (number() === FUNCTION) found.functions.push(field);
      else Object.assign(found, { memoryKind: at++, pages: number() });
    }
    at = end;
  }
  return found;
}

/**
 * A copy with the instructions in place of the calls. The linker writes a call's target in five bytes, and nothing else
 * in the code looks like that. Undefined if a tool has shortened them.
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {ReturnType<typeof survey>} places
 */
function withRelaxedSimd(bytes, { functions, code, codeEnd }) {
  const copy = bytes.slice();
  const missed = new Set(functions);
  for (let at = code; (at = bytes.indexOf(CALL, at + 1)) >= 0 && at < codeEnd; ) {
    const name = functions[bytes[at + 1] - 128];
    if (name && [128, 128, 128, 0].every((byte, i) => bytes[at + 2 + i] === byte)) {
      copy.fill(NOP, at, at + 6).set(INSTRUCTIONS.get(name) ?? [], at);
      missed.delete(name);
    }
  }
  return missed.size === 0 && WebAssembly.validate(copy) ? copy : undefined;
}

/**
 * @param {number} initial
 * @param {boolean} shared
 */
function memoryOf(initial, shared) {
  try {
    return { memory: new WebAssembly.Memory({ initial, maximum: MOST_PAGES, shared }), isShared: shared };
  } catch {
    // Shared memory can't move, so its addresses are set aside at once. A phone may not have that many.
    return { memory: new WebAssembly.Memory({ initial, maximum: MOST_PAGES }), isShared: false };
  }
}

/**
 * @param {URL | undefined} folder
 * @param {boolean} wantsThreads
 * @returns {Promise<Started>}
 */
export async function instantiate(folder, wantsThreads) {
  // Bundlers look for just this way of naming a file.
  const url = folder ? new URL("model.wasm", folder) : new URL("./model.wasm", import.meta.url);
  const bytes = await readFile(url);
  try {
    const places = survey(bytes);
    const { memory, isShared } = memoryOf(places.pages, wantsThreads);
    bytes[places.memoryKind] = isShared ? SHARED_MEMORY : OWN_MEMORY;
    const relaxed = withRelaxedSimd(bytes, places);
    // The two functions are never called.
    const imports = { env: { memory }, relaxed: { madd() {}, dot() {} } };
    const { module, instance } = await WebAssembly.instantiate(relaxed ?? bytes, imports);
    const model = /** @type {Exports} */ (instance.exports);
    if (relaxed) model.model_try_relaxed?.();
    return { module, memory, model, isShared };
  } catch (cause) {
    throw new Error(`${url} can't be started. It must be whole, and needs 128-bit SIMD and enough memory.`, { cause });
  }
}
