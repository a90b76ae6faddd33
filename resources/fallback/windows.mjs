// Sliding windows, in any number of dimensions. Tensors are laid out as N, C and the spatial axes.
import { countOf, stridesOf, zerosLike } from "./runtime.mjs";

/** @typedef {import("./runtime.mjs").Tensor} Tensor */
/**
 * One number for each spatial axis. The window slides over `input` cells and takes `output` positions.
 * @typedef {object} Window
 * @property {number[]} size
 * @property {number[]} stride
 * @property {number[]} dilation
 * @property {number[]} before The padding at the start.
 * @property {number[]} after The padding at the end.
 * @property {number[]} input
 * @property {number[]} output
 */

const PADDING = -1;
/** Rounding the number of positions up lets the last window reach past the padding. */
const OVERHANG = -2;

/**
 * Calls `visit` for each position of the window, with where each of its taps lies in a channel.
 * @param {Window} window
 * @param {(position: number, taps: Int32Array) => void} visit
 */
function slide({ size, stride, dilation, before, after, input, output }, visit) {
  const [cellStrides, positionStrides, tapStrides] = [input, output, size].map(stridesOf);
  const taps = new Int32Array(countOf(size));
  for (let position = 0, positions = countOf(output); position < positions; position++) {
    for (let tap = 0; tap < taps.length; tap++) {
      let offset = 0;
      let outside = 0;
      for (let axis = 0; axis < size.length; axis++) {
        const start = (Math.floor(position / positionStrides[axis]) % output[axis]) * stride[axis] - before[axis];
        const cell = start + (Math.floor(tap / tapStrides[axis]) % size[axis]) * dilation[axis];
        if (cell < 0 || cell >= input[axis]) outside = Math.min(outside, cell >= input[axis] + after[axis] ? OVERHANG : PADDING);
        offset += cell * cellStrides[axis];
      }
      taps[tap] = outside || offset;
    }
    visit(position, taps);
  }
}

/**
 * @param {Tensor} x
 * @param {Tensor} weights Output channels, input channels of one group, taps.
 * @param {Tensor | null} bias
 * @param {Window} window
 * @returns {Tensor}
 */
export function convolve(x, weights, bias, window) {
  const [batch, channels] = x.shape;
  const [outputs, inputs] = weights.shape;
  const outputsPerGroup = outputs / (channels / inputs);
  const [cells, positions, depth] = [countOf(window.input), countOf(window.output), inputs * countOf(window.size)];
  const y = zerosLike(x, [batch, outputs, ...window.output]);
  const seen = new Float32Array(channels * countOf(window.size));
  const filter = weights.data;
  slide(window, (position, taps) => {
    for (let n = 0; n < batch; n++) {
      for (let plane = n * channels, i = 0; i < seen.length; plane++) {
        for (const tap of taps) seen[i++] = tap < 0 ? 0 : x.data[plane * cells + tap];
      }
      for (let o = 0; o < outputs; o++) {
        const group = Math.floor(o / outputsPerGroup) * depth;
        let sum = bias ? bias.data[o] : 0;
        for (let k = 0; k < depth; k++) sum += filter[o * depth + k] * seen[group + k];
        y.data[(n * outputs + o) * positions + position] = sum;
      }
    }
  });
  return y;
}

/**
 * The window slides over the result, and each input cell adds to the cells under it.
 * @param {Tensor} x
 * @param {Tensor} weights Input channels, output channels of one group, taps.
 * @param {Tensor | null} bias
 * @param {Window} window
 * @param {number} groups
 * @returns {Tensor}
 */
export function deconvolve(x, weights, bias, window, groups) {
  const [batch, inputs] = x.shape;
  const perGroup = weights.shape[1];
  const [cells, positions, outputs] = [countOf(window.input), countOf(window.output), perGroup * groups];
  const y = zerosLike(x, [batch, outputs, ...window.input]);
  for (let plane = 0; bias && plane < batch * outputs; plane++) {
    y.data.fill(bias.data[plane % outputs], plane * cells, (plane + 1) * cells);
  }
  slide(window, (position, taps) => {
    for (let source = 0; source < batch * inputs; source++) {
      const value = x.data[source * positions + position];
      const firstPlane = Math.floor(source / (inputs / groups)) * perGroup;
      for (let o = 0, k = (source % inputs) * perGroup * taps.length; o < perGroup; o++) {
        for (const tap of taps) {
          if (tap >= 0) y.data[(firstPlane + o) * cells + tap] += value * weights.data[k];
          k++;
        }
      }
    }
  });
  return y;
}

/**
 * Calls `summarize` with the values under each position of the window, in each channel.
 * @param {Tensor} x
 * @param {Window} window
 * @param {boolean} zeros Whether the padding holds zeros; else it is left out, as the overhang always is.
 * @param {(values: Float64Array) => number} summarize
 * @returns {Tensor}
 */
export function pool(x, window, zeros, summarize) {
  const [cells, positions] = [countOf(window.input), countOf(window.output)];
  const y = zerosLike(x, [x.shape[0], x.shape[1], ...window.output]);
  slide(window, (position, allTaps) => {
    const taps = allTaps.filter((tap) => tap >= (zeros ? PADDING : 0));
    const values = new Float64Array(taps.length);
    for (let plane = 0; plane < x.shape[0] * x.shape[1]; plane++) {
      for (let i = 0; i < taps.length; i++) values[i] = taps[i] < 0 ? 0 : x.data[plane * cells + taps[i]];
      y.data[plane * positions + position] = summarize(values);
    }
  });
  return y;
}

/**
 * Where each of a max pooling's results is, as an offset into all of `x`.
 * @param {Tensor} x
 * @param {Tensor} maxima
 * @param {Window} window
 * @param {boolean} columnMajor Whether the offsets count the first spatial axis fastest.
 * @returns {Tensor}
 */
export function locateMaxima(x, maxima, window, columnMajor) {
  const [cells, positions, strides] = [countOf(window.input), countOf(window.output), stridesOf(window.input)];
  /** @type {(tap: number) => number} */
  const reversed = (tap) => window.input.reduceRight((sum, extent, axis) => sum * extent + (Math.floor(tap / strides[axis]) % extent), 0);
  const data = new Int32Array(maxima.data.length).fill(-1);
  slide(window, (position, taps) => {
    for (let plane = 0; plane < x.shape[0] * x.shape[1]; plane++) {
      const best = maxima.data[plane * positions + position];
      const winner = taps.find((tap) => tap >= 0 && (x.data[plane * cells + tap] === best || Number.isNaN(x.data[plane * cells + tap])));
      if (winner !== undefined) data[plane * positions + position] = plane * cells + (columnMajor ? reversed(winner) : winner);
    }
  });
  return { shape: maxima.shape, data };
}

/**
 * @param {Tensor} x
 * @param {Tensor} indices Offsets into the result.
 * @param {number[]} shape
 * @returns {Tensor}
 */
export function unpool(x, indices, shape) {
  const y = zerosLike(x, shape);
  indices.data.forEach((index, i) => {
    if (index < 0 || index >= y.data.length) throw new RangeError(`The index ${index} is outside ${y.data.length} values.`);
    y.data[index] = x.data[i];
  });
  return y;
}
