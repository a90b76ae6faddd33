// Functions of single elements.
import { countOf, offsetsOf, stridesOf } from "./runtime.mjs";

/** @typedef {import("./runtime.mjs").Tensor} Tensor */

/**
 * Applies `formula` to the elements of up to three tensors, which are stretched to `shape`.
 * @param {import("./runtime.mjs").ValuesType} Type
 * @param {number[]} shape
 * @param {Tensor[]} operands
 * @param {(a: number, b: number, c: number) => number | boolean} formula
 * @returns {Tensor}
 */
export function map(Type, shape, operands, formula) {
  const data = new Type(countOf(shape));
  const [a, b = a, c = a] = operands.map((operand) => stretch(operand, shape));
  for (let i = 0; i < data.length; i++) data[i] = Number(formula(a[i], b[i], c[i]));
  return { shape, data };
}

/**
 * @param {Tensor} x
 * @param {number[]} shape
 * @returns {ArrayLike<number>}
 */
function stretch(x, shape) {
  if (x.data.length === countOf(shape)) return x.data;
  const own = [...Array(shape.length - x.shape.length).fill(1), ...x.shape];
  const offsets = offsetsOf(shape, stridesOf(own).map((stride, axis) => (own[axis] === 1 ? 0 : stride)));
  const values = new Float64Array(offsets.length);
  for (let i = 0; i < values.length; i++) values[i] = x.data[offsets[i]];
  return values;
}

/**
 * The error function, by a series whose terms are all positive. Beyond 5 it is 1 in float32.
 * @param {number} x
 * @returns {number}
 */
export function erf(x) {
  if (Math.abs(x) > 5) return Math.sign(x);
  let sum = x;
  for (let n = 1, term = x; Math.abs(term) > 1e-12 * Math.abs(sum); n++) {
    term *= (2 * x * x) / (2 * n + 1);
    sum += term;
  }
  return (2 / Math.sqrt(Math.PI)) * Math.exp(-x * x) * sum;
}

/**
 * Halves go to the even neighbour, unlike in Math.round.
 * @param {number} x
 * @returns {number}
 */
export function roundToEven(x) {
  return Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x);
}

/**
 * @param {number} x
 * @returns {number}
 */
export function softplus(x) {
  return Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));
}
