// For a model with open sizes: checks the sizes that it is given, and lays out its memory for them.
import { createModel } from "./runtime.mjs";

/** @typedef {Record<string, number>} Sizes */
/** @typedef {import("./runtime.mjs").Description} Description */
/** @typedef {{ holds: boolean, symbols: string[], need: string }} Condition */

/**
 * @typedef {object} OpenModel
 * @property {string[]} symbols The names of its sizes.
 * @property {(size: Sizes) => Description & { conditions: Condition[], sizes: number[] }} describe
 * @property {number[][]} places For each: its length's index in `sizes`, and the first and last step that need it.
 */

/** Kernels count in int32, and a vector has four values. */
const [MOST_BYTES, ALIGNMENT] = [2 ** 31 - 1, 4];

/**
 * @param {ErrorConstructor} Kind
 * @param {string} message
 * @param {string[]} symbols The sizes that are at fault.
 */
const sizeError = (Kind, message, symbols) => Object.assign(new Kind(message), { symbols });

/**
 * @param {Sizes} sizes
 * @param {string[]} symbols
 */
const listOf = (sizes, symbols) => symbols.map((name) => `${name} = ${sizes[name]}`).join(", ");

/**
 * @param {string[]} symbols
 * @param {Sizes} [given]
 * @returns {Sizes} A copy.
 */
function takeSizes(symbols, given) {
  const sizes = { ...given };
  const all = `The model's sizes are: ${symbols.join(", ")}.`;
  for (const name of symbols) {
    if (!Object.hasOwn(sizes, name)) throw sizeError(TypeError, `The size "${name}" is missing. ${all}`, [name]);
    if (!Number.isInteger(sizes[name]) || sizes[name] < 0) {
      throw sizeError(RangeError, `The size "${name}" must be a whole number from 0 on, but is ${String(sizes[name])}.`, [name]);
    }
  }
  const unknown = Object.keys(sizes).find((name) => !symbols.includes(name));
  if (unknown !== undefined) throw sizeError(RangeError, `There is no size "${unknown}". ${all}`, [unknown]);
  return sizes;
}

/**
 * For each place, the others that are needed at the same time.
 * @param {number[][]} places By their first step.
 */
function neighboursOf(places) {
  /** @type {number[][]} */
  const neighbours = places.map(() => []);
  places.forEach(([, , until], i) => {
    for (let later = i + 1; later < places.length && places[later][1] <= until; later++) {
      neighbours[i].push(later);
      neighbours[later].push(i);
    }
  });
  return neighbours;
}

/**
 * Puts the longest first, each into the lowest gap among its neighbours.
 * @param {number[]} lengths
 * @param {number[][]} neighbours
 */
function layOut(lengths, neighbours) {
  const offsets = lengths.map(() => -1);
  let length = 0;
  for (const i of [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a])) {
    let offset = 0;
    for (const other of neighbours[i].filter((each) => offsets[each] >= 0).sort((a, b) => offsets[a] - offsets[b])) {
      if (offset + lengths[i] <= offsets[other]) break;
      offset = Math.max(offset, offsets[other] + lengths[other]);
    }
    offsets[i] = offset;
    length = Math.max(length, offset + lengths[i]);
  }
  return { offsets, length };
}

/**
 * @param {OpenModel} open
 * @param {import("./runtime.mjs").Start} start
 * @param {import("./runtime.mjs").Options} [options]
 */
export async function createResizableModel({ symbols, describe, places }, start, options) {
  const neighbours = neighboursOf(places);
  let deviceBytes = Infinity;

  /** @param {Sizes} [given] */
  function describeAt(given) {
    const sizes = takeSizes(symbols, given);
    const description = describe(sizes);
    const broken = description.conditions.find(({ holds }) => !holds);
    if (broken) {
      throw sizeError(RangeError, `The model can't take ${listOf(sizes, broken.symbols)}: ${broken.need}.`, broken.symbols);
    }
    const lengths = places.map(([entry]) => Math.ceil(description.sizes[entry] / ALIGNMENT) * ALIGNMENT);
    const layout = { sizes: description.sizes, ...layOut(lengths, neighbours) };
    const cause = `The model can't take ${listOf(sizes, symbols)}`;
    if (layout.sizes.some((size) => size !== (size | 0)) || 4 * layout.length + description.weights.bytes > MOST_BYTES) {
      throw sizeError(RangeError, `${cause}: exported code addresses only 2 GB, and counts in 32 bits.`, symbols);
    }
    if (4 * layout.length > deviceBytes) {
      throw new RangeError(`${cause}: its values need ${4 * layout.length} bytes, and this device allows ${deviceBytes}.`);
    }
    return { ...description, sizes, layout };
  }

  let current = describeAt(options?.sizes);
  /** @type {typeof start} */
  const startAndMeasure = async (...parts) => {
    const network = await start(...parts);
    deviceBytes = network.mostBytes ?? Infinity;
    return network;
  };
  const started = await createModel(current, startAndMeasure, options, () => current);
  const model = { ...started, sizes: { ...current.sizes }, resize };

  /**
   * A run keeps the sizes at which it was called, also while it waits.
   * @param {Sizes} sizes
   */
  function resize(sizes) {
    current = describeAt(sizes);
    Object.assign(model, structuredClone({ sizes: current.sizes, inputs: current.inputs, outputs: current.outputs }));
  }

  return model;
}
