// Operators that work on runs of neighbouring values: products, reductions and normalizations.
import { countOf, zerosLike } from "./runtime.mjs";

/** @typedef {import("./runtime.mjs").Tensor} Tensor */
/** @typedef {import("./runtime.mjs").Values | Float64Array} Line */

/**
 * Multiplies the matrices of two stacks. A `b` that is one matrix serves all of `a`.
 * @param {Tensor} a
 * @param {Tensor} b Each matrix transposed, so that both are read along their rows.
 * @returns {Tensor}
 */
export function multiplyMatrices(a, b) {
  const [rows, depth] = a.shape.slice(-2);
  const columns = b.shape[b.shape.length - 2];
  const y = zerosLike(a, [...a.shape.slice(0, -1), columns]);
  for (let row = 0; row * columns < y.data.length; row++) {
    const matrix = (Math.floor(row / rows) * columns * depth) % b.data.length;
    for (let column = 0; column < columns; column++) {
      let total = 0;
      for (let k = 0; k < depth; k++) total += a.data[row * depth + k] * b.data[matrix + column * depth + k];
      y.data[row * columns + column] = total;
    }
  }
  return y;
}

/**
 * Splits `x` into as many equal lines as the result has elements, and summarizes each.
 * @param {import("./runtime.mjs").ValuesType} Type
 * @param {number[]} shape
 * @param {Tensor} x
 * @param {(line: Line) => number} summarize
 * @returns {Tensor}
 */
export function reduce(Type, shape, x, summarize) {
  const data = new Type(countOf(shape));
  const length = x.data.length / data.length;
  for (let i = 0; i < data.length; i++) data[i] = summarize(x.data.subarray(i * length, (i + 1) * length));
  return { shape, data };
}

/**
 * Replaces each element by a function that its line of `length` elements chooses.
 * @param {Tensor} x
 * @param {number} length
 * @param {(line: Line) => (value: number) => number} choose
 * @returns {Tensor}
 */
export function mapLines(x, length, choose) {
  const y = zerosLike(x, x.shape);
  for (let start = 0; start < x.data.length; start += length) {
    const formula = choose(x.data.subarray(start, start + length));
    for (let i = start; i < start + length; i++) y.data[i] = formula(x.data[i]);
  }
  return y;
}

/**
 * @param {Line} line
 * @param {(value: number) => number} [term]
 * @returns {number}
 */
export function sum(line, term = (value) => value) {
  let total = 0;
  for (const value of line) total += term(value);
  return total;
}

/** @type {(line: Line) => number} */
export const mean = (line) => sum(line) / line.length;
/** @type {(line: Line) => number} */
export const product = (line) => Array.from(line).reduce((total, value) => total * value, 1);

/**
 * @param {Line} line
 * @param {number} [sign] With -1, the smallest.
 * @returns {number}
 */
export function largest(line, sign = 1) {
  let best = -Infinity;
  for (const value of line) best = Math.max(best, sign * value);
  return sign * best;
}

/**
 * @param {Line} line
 * @returns {number}
 */
export function logSumExp(line) {
  const top = largest(line);
  return Number.isFinite(top) ? top + Math.log(sum(line, (value) => Math.exp(value - top))) : top;
}

/**
 * @param {Line} line
 * @param {boolean} logarithm
 * @returns {(value: number) => number}
 */
export function softmax(line, logarithm) {
  const top = largest(line);
  const total = sum(line, (value) => Math.exp(value - top));
  return logarithm ? (value) => value - top - Math.log(total) : (value) => Math.exp(value - top) / total;
}

/**
 * @param {Line} line
 * @param {boolean} centred
 * @param {number} epsilon
 * @returns {(value: number) => number}
 */
export function normalize(line, centred, epsilon) {
  const centre = centred ? mean(line) : 0;
  const deviation = Math.sqrt(sum(line, (value) => (value - centre) ** 2) / line.length + epsilon);
  return (value) => (value - centre) / deviation;
}
