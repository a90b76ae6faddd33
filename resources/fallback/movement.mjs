// Operators that move values about.
import { countOf, offsetsOf, zerosLike } from "./runtime.mjs";

/** @typedef {import("./runtime.mjs").Tensor} Tensor */

/**
 * @param {Tensor} x
 * @param {number[]} shape
 * @returns {Tensor}
 */
export function reshape(x, shape) {
  return { shape, data: x.data };
}

/**
 * Reads `x` with other strides, which is all that transposing, slicing and stretching are.
 * @param {Tensor} x
 * @param {{ shape: number[], strides: number[], start: number }} view
 * @returns {Tensor}
 */
export function extract(x, { shape, strides, start }) {
  const y = zerosLike(x, shape);
  const offsets = offsetsOf(shape, strides, start);
  for (let i = 0; i < offsets.length; i++) y.data[i] = x.data[offsets[i]];
  return y;
}

/**
 * @param {Tensor[]} parts
 * @param {number} axis
 * @returns {Tensor}
 */
export function concat(parts, axis) {
  const shape = [...parts[0].shape];
  shape[axis] = parts.reduce((sum, part) => sum + part.shape[axis], 0);
  const y = zerosLike(parts[0], shape);
  for (let outer = 0, at = 0; at < y.data.length; outer++) {
    for (const part of parts) {
      const length = countOf(part.shape.slice(axis));
      y.data.set(part.data.subarray(outer * length, (outer + 1) * length), at);
      at += length;
    }
  }
  return y;
}

/**
 * Picks along one axis. A null index gives `fill`, which is how padding is made.
 * @param {Tensor} x
 * @param {number} axis
 * @param {ArrayLike<number | null>} indices Negative ones count from the end.
 * @param {number} [fill]
 * @returns {Tensor}
 */
export function take(x, axis, indices, fill = 0) {
  const extent = x.shape[axis];
  const inner = countOf(x.shape.slice(axis + 1));
  const y = zerosLike(x, x.shape.map((own, i) => (i === axis ? indices.length : own)));
  for (let line = 0; line * inner < y.data.length; line++) {
    const index = indices[line % indices.length];
    if (index === null) {
      y.data.fill(fill, line * inner, (line + 1) * inner);
      continue;
    }
    if (index < -extent || index >= extent) throw new RangeError(`The index ${index} is outside an axis of extent ${extent}.`);
    const from = (Math.floor(line / indices.length) * extent + ((index + extent) % extent)) * inner;
    for (let i = 0; i < inner; i++) y.data[line * inner + i] = x.data[from + i];
  }
  return y;
}

/**
 * Interpolates along one axis: each output cell is a weighted sum of `taps` input cells.
 * @param {Tensor} x
 * @param {number} axis
 * @param {{ taps: number, indices: Tensor, weights: Tensor }} table
 * @returns {Tensor}
 */
export function resample(x, axis, { taps, indices, weights }) {
  const cells = indices.data.length / taps;
  const inner = countOf(x.shape.slice(axis + 1));
  const y = zerosLike(x, x.shape.map((own, i) => (i === axis ? cells : own)));
  for (let i = 0; i < y.data.length; i++) {
    const line = Math.floor(i / inner);
    const first = Math.floor(line / cells) * x.shape[axis] * inner + (i % inner);
    let sum = 0;
    for (let entry = (line % cells) * taps, end = entry + taps; entry < end; entry++) {
      if (weights.data[entry] !== 0) sum += weights.data[entry] * x.data[first + indices.data[entry] * inner];
    }
    y.data[i] = sum;
  }
  return y;
}
