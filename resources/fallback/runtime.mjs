// What every exported model needs: its weights, and a check of its inputs.

/** @typedef {Float32Array | Int32Array} Values */
/** @typedef {Float32ArrayConstructor | Int32ArrayConstructor} ValuesType */
/** @typedef {{ shape: number[], data: Values }} Tensor Values in row-major sequence. */
/** @typedef {{ name: string, shape: number[], order: (string | null)[], type: string }} Port An input or an output. */

/**
 * @param {number[]} shape
 * @returns {number}
 */
export function countOf(shape) {
  return shape.reduce((count, extent) => count * extent, 1);
}

/**
 * A tensor of zeros, with the element type of another.
 * @param {Tensor} like
 * @param {number[]} shape
 * @returns {Tensor}
 */
export function zerosLike(like, shape) {
  const count = countOf(shape);
  return { shape, data: like.data instanceof Float32Array ? new Float32Array(count) : new Int32Array(count) };
}

/**
 * The offset of every element of `shape`, in a tensor that has these strides.
 * @param {number[]} shape
 * @param {number[]} strides
 * @param {number} [start]
 * @returns {Int32Array}
 */
export function offsetsOf(shape, strides, start = 0) {
  let offsets = Int32Array.of(start);
  shape.forEach((extent, axis) => {
    const longer = new Int32Array(offsets.length * extent);
    for (let i = 0; i < offsets.length; i++) {
      for (let k = 0; k < extent; k++) longer[i * extent + k] = offsets[i] + k * strides[axis];
    }
    offsets = longer;
  });
  return offsets;
}

/**
 * @param {number[]} shape
 * @returns {number[]}
 */
export function stridesOf(shape) {
  return shape.map((_, axis) => countOf(shape.slice(axis + 1)));
}

/**
 * Reads the weights from disk in node, and from the server in a browser.
 * @param {URL} url
 * @param {number} bytes
 * @returns {Promise<ArrayBuffer>}
 */
export async function loadWeights(url, bytes) {
  let buffer;
  try {
    if (url.protocol === "file:") {
      const fileSystem = "node:fs/promises"; // In a variable, so that bundlers for browsers leave it alone.
      buffer = new Uint8Array(await (await import(fileSystem)).readFile(url)).buffer;
    } else {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`the server answered ${response.status}`);
      buffer = await response.arrayBuffer();
    }
  } catch (cause) {
    throw new Error(`The weights can't be loaded from ${url}. Keep that file beside model.mjs.`, { cause });
  }
  if (buffer.byteLength !== bytes) {
    throw new Error(`${url} has ${buffer.byteLength} bytes, but this model's weights have ${bytes}. Export it again.`);
  }
  return buffer;
}

/**
 * @param {Record<string, ArrayLike<number>>} feeds
 * @param {Port} port
 * @returns {Tensor}
 */
export function takeInput(feeds, { name, shape, type }) {
  const values = Object.hasOwn(feeds ?? {}, name) ? feeds[name] : undefined;
  if (values === undefined) throw new TypeError(`The input "${name}" is missing.`);
  if (values.length !== countOf(shape)) {
    throw new RangeError(`The input "${name}" needs ${countOf(shape)} values (${shape.join("×")}), but has ${values.length}.`);
  }
  return { shape, data: type === "float32" ? Float32Array.from(values) : Int32Array.from(values) };
}
