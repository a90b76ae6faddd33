// Turns weights that are stored in fewer bits back into float32.

const [WHOLE, HALF, QUANTIZED] = [0, 1, 3];

/**
 * @param {number} bits
 * @returns {number}
 */
function fromHalf(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const size = exponent === 0 ? fraction * 2 ** -24 : (1024 + fraction) * 2 ** (exponent - 25);
  return bits & 32768 ? -size : size;
}

/**
 * A quantized model's own weights, which lose nothing. Two int32 give the bits of a code (4 or 8) and whether the values
 * are integers. Then come each line's step as float32, each line's lowest number of steps as int16, and the codes.
 * @param {ArrayBufferLike} buffer
 * @param {number} at
 * @param {number[]} extents
 * @param {Float32Array} reals Where the values go.
 * @returns {number} Where the codes end.
 */
function dequantize(buffer, at, [outer, length, inner], reals) {
  const [bits, isInteger] = new Int32Array(buffer, at, 2);
  const target = isInteger ? new Int32Array(reals.buffer, reals.byteOffset, reals.length) : reals;
  const steps = new Float32Array(buffer, (at += 8), outer * inner);
  const lowest = new Int16Array(buffer, (at += steps.byteLength), steps.length);
  const codes = new Uint8Array(buffer, (at += Math.ceil(steps.length / 2) * 4), Math.ceil(reals.length * bits / 8));
  for (let row = 0, i = 0; row < outer * length; row++) {
    const line = Math.floor(row / length) * inner;
    for (let k = line; k < line + inner; k++, i++) {
      const code = bits === 8 ? codes[i] : (codes[i >> 1] >> 4 * (i & 1)) & 15;
      target[i] = Math.fround((lowest[k] + code) * steps[k]);
    }
  }
  return at + codes.length;
}

/**
 * The file is a series of arrays, each padded to 4 bytes. Five int32 come before each: its format, its offset among the
 * loaded weights, and its extents (outer, length, inner). An array of 8-bit codes starts with a float32 step for each
 * line along its middle axis.
 * @param {Uint8Array} stored
 * @param {Uint8Array} into
 */
export function decode(stored, into) {
  const { buffer } = stored;
  const target = new Float32Array(into.buffer, into.byteOffset, into.length >> 2);
  const halves = Float32Array.from({ length: 65536 }, (_, bits) => fromHalf(bits));
  for (let at = 0; at < stored.length; at = Math.ceil(at / 4) * 4) {
    const [format, offset, outer, length, inner] = new Int32Array(buffer, at, 5);
    const count = outer * length * inner;
    at += 20;
    if (format === WHOLE) {
      into.set(stored.subarray(at, (at += count * 4)), offset * 4);
    } else if (format === QUANTIZED) {
      at = dequantize(buffer, at, [outer, length, inner], target.subarray(offset, offset + count));
    } else if (format === HALF) {
      const codes = new Uint16Array(buffer, at, count);
      for (let i = 0; i < count; i++) target[offset + i] = halves[codes[i]];
      at += count * 2;
    } else {
      const steps = new Float32Array(buffer, at, outer * inner);
      const codes = new Int8Array(buffer, (at += steps.byteLength), count);
      for (let row = 0, i = 0; row < outer * length; row++) {
        const line = Math.floor(row / length) * inner;
        for (let k = 0; k < inner; k++, i++) target[offset + i] = codes[i] * steps[line + k];
      }
      at += count;
    }
  }
}
