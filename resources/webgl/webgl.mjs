// Runs a model's fragment shaders with WebGL 2. A variable is a run of texels, row after row, in a texture that it may
// share with others. A step draws over that run, and each fragment computes one texel.

/** @typedef {Float32Array | Int32Array} Values */
/**
 * @typedef {object} Texture
 * @property {string} format R32F, R32I, RGBA32F or RGBA32I. Reals in a texture of integers are stored as their bits.
 * @property {number} width
 * @property {number} height
 * @property {number} [layers] For a variable that is too large for one image and could not be split.
 * @property {boolean} [isStrip] A step can't draw to a texture that it reads, so it draws here and its rows are copied.
 */
/** @typedef {number[]} Place A variable's texture, and its first texel there. */
/** @typedef {{ place: Place, count: number, type: string }} Port */
/**
 * @typedef {object} Step
 * @property {string} shader Its source.
 * @property {Record<string, Place>} reads For each of the shader's operands.
 * @property {Place} writes
 * @property {number} count How many values it computes.
 */
/**
 * @typedef {object} Program
 * @property {Texture[]} textures
 * @property {{ texture: number, byte: number, count: number }[]} weights
 * @property {Port[]} inputs
 * @property {Port[]} outputs
 * @property {Step[]} steps
 */

const vertexShader = `#version 300 es
void main() {
    // One triangle that covers the viewport.
    gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, 0, 1);
}`;

function openContext() {
  const canvas = globalThis.OffscreenCanvas ? new OffscreenCanvas(1, 1) : globalThis.document?.createElement("canvas");
  const options = { antialias: false, depth: false, powerPreference: "high-performance" };
  const gl = /** @type {WebGL2RenderingContext | null} */ (canvas?.getContext("webgl2", options));
  if (!gl) throw new Error("WebGL 2 is not available here. It needs a browser that may use the GPU.");
  return gl;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Texture[]} textures
 */
function requireFeatures(gl, textures) {
  if (!gl.getExtension("EXT_color_buffer_float")) {
    throw new Error("WebGL can't run this model: this device can't draw to float textures (EXT_color_buffer_float).");
  }
  const size = gl.getParameter(gl.MAX_TEXTURE_SIZE);
  const layers = gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS);
  if (textures.some(({ width, height }) => Math.max(width, height) > size)) {
    throw new Error(`This device's textures are too small for this model. Export it with --max-texture-size ${size}.`);
  }
  if (textures.some((texture) => (texture.layers ?? 1) > layers)) {
    throw new Error(`This device's textures have only ${layers} layers. Export with a larger --max-texture-size.`);
  }
}

/**
 * A lost context ignores all work without a word, and an error is only noted.
 * @param {WebGL2RenderingContext} gl
 */
function requireSuccess(gl) {
  const error = gl.getError();
  if (gl.isContextLost()) throw new Error("The WebGL context was lost. Load the model again.");
  if (error === gl.OUT_OF_MEMORY) throw new Error("WebGL can't run this model: the GPU is out of memory.");
  if (error !== gl.NO_ERROR) throw new Error(`WebGL can't run this model: error 0x${error.toString(16)}.`);
}

/** A texture on the GPU. */
class Surface {
  /**
   * @param {WebGL2RenderingContext} gl
   * @param {Texture} texture
   */
  constructor(gl, { format, width, height, layers }) {
    this.gl = gl;
    this.width = width;
    this.height = height;
    this.channels = format.startsWith("RGBA") ? 4 : 1;
    this.isInteger = format.endsWith("I");
    this.Values = this.isInteger ? Int32Array : Float32Array;
    this.type = this.isInteger ? gl.INT : gl.FLOAT;
    this.target = layers ? gl.TEXTURE_2D_ARRAY : gl.TEXTURE_2D;
    this.texture = gl.createTexture();
    /** @type {WebGLFramebuffer[]} One for each layer. */
    this.framebuffers = [];
    this.bind();
    gl.texParameteri(this.target, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
    gl.texParameteri(this.target, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
    const storage = gl[/** @type {"R32F" | "R32I" | "RGBA32F" | "RGBA32I"} */ (format)];
    if (layers) gl.texStorage3D(this.target, 1, storage, width, height, layers);
    else gl.texStorage2D(this.target, 1, storage, width, height);
  }

  bind() {
    this.gl.bindTexture(this.target, this.texture);
  }

  /**
   * Makes a layer the one that is drawn to, and unless `use` says otherwise, the one that is read back or copied.
   * @param {number} layer
   * @param {number} use
   */
  attach(layer, use = this.gl.FRAMEBUFFER) {
    const { gl } = this;
    const isNew = !this.framebuffers[layer];
    gl.bindFramebuffer(use, (this.framebuffers[layer] ??= gl.createFramebuffer()));
    if (!isNew) return;
    if (this.target === gl.TEXTURE_2D) {
      gl.framebufferTexture2D(use, gl.COLOR_ATTACHMENT0, this.target, this.texture, 0);
    } else {
      gl.framebufferTextureLayer(use, gl.COLOR_ATTACHMENT0, this.texture, 0, layer);
    }
  }

  /**
   * Cuts `count` values from the texel `start` on into bands of rows, each within a layer. A band's rows begin at the
   * texel `corner`, and the values take up its texels from `first` up to `end`.
   * @param {number} start
   * @param {number} count
   * @param {number} mostRows
   */
  *bands(start, count, mostRows = Infinity) {
    const { width, height } = this;
    const last = start + Math.ceil(count / this.channels);
    for (let first = start; first < last; ) {
      const row = Math.floor(first / width);
      const y = row % height;
      const rows = Math.min(mostRows, height - y, Math.ceil(last / width) - row);
      const end = Math.min((row + rows) * width, last);
      yield { layer: (row - y) / height, y, rows, corner: row * width, first, end };
      first = end;
    }
  }

  /**
   * Cuts a band's own texels into rectangles, which leave out its neighbours in the first and the last row.
   * @param {{ first: number, end: number }} band
   */
  *rectangles({ first, end }) {
    while (first < end) {
      const x = first % this.width;
      const width = Math.min(this.width - x, end - first);
      const rows = width < this.width ? 1 : Math.floor((end - first) / width);
      yield { first, x, y: Math.floor(first / this.width) % this.height, width, rows };
      first += width * rows;
    }
  }

  /**
   * @param {number} start
   * @param {Values} values
   */
  write(start, values) {
    const { gl, target, type, channels } = this;
    const format = (this.isInteger ? [gl.RED_INTEGER, gl.RGBA_INTEGER] : [gl.RED, gl.RGBA])[channels >> 2];
    const texels = new this.Values(Math.ceil(values.length / channels) * channels);
    new Uint8Array(texels.buffer).set(new Uint8Array(values.buffer, values.byteOffset, values.byteLength));
    this.bind();
    for (const band of this.bands(start, values.length)) {
      for (const { first, x, y, width, rows } of this.rectangles(band)) {
        const part = texels.subarray((first - start) * channels);
        if (target === gl.TEXTURE_2D) gl.texSubImage2D(target, 0, x, y, width, rows, format, type, part);
        else gl.texSubImage3D(target, 0, x, y, band.layer, width, rows, 1, format, type, part);
      }
    }
  }

  /**
   * @param {number} start
   * @param {number} count
   */
  read(start, count) {
    const { gl, width, channels } = this;
    const values = new this.Values(count);
    for (const { layer, y, rows, corner, first, end } of this.bands(start, count)) {
      // Four channels are all that every device can read back.
      const texels = new this.Values(width * rows * 4);
      this.attach(layer);
      gl.readPixels(0, y, width, rows, this.isInteger ? gl.RGBA_INTEGER : gl.RGBA, this.type, texels);
      const skipped = (corner - start) * channels;
      for (let i = (first - start) * channels; i < Math.min((end - start) * channels, count); i++) {
        values[i] = texels[(i - skipped) * (4 / channels)];
      }
    }
    return values.buffer;
  }
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {number} kind
 * @param {string} source
 */
function compile(gl, kind, source) {
  const shader = gl.createShader(kind);
  if (!shader) throw new Error("The WebGL context was lost. Load the model again.");
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  return shader;
}

/**
 * @param {WebGL2RenderingContext} gl
 * @param {Set<string>} shaders
 */
function linkAll(gl, shaders) {
  const vertices = compile(gl, gl.VERTEX_SHADER, vertexShader);
  const linking = [...shaders].map((source) => {
    const fragments = compile(gl, gl.FRAGMENT_SHADER, source);
    const program = gl.createProgram();
    gl.attachShader(program, vertices);
    gl.attachShader(program, fragments);
    gl.linkProgram(program);
    return { source, fragments, program };
  });
  // Asking only now lets the browser compile them side by side.
  for (const { fragments, program } of linking) {
    if (gl.getProgramParameter(program, gl.LINK_STATUS)) continue;
    requireSuccess(gl);
    throw new Error(`WebGL can't compile a shader: ${gl.getShaderInfoLog(fragments) || gl.getProgramInfoLog(program)}`);
  }
  return Object.fromEntries(linking.map(({ source, program }) => [source, program]));
}

/**
 * Returns a function that draws the step.
 * @param {WebGL2RenderingContext} gl
 * @param {WebGLProgram} program
 * @param {Step} step
 * @param {Surface[]} surfaces
 * @param {Surface} [strip]
 */
function prepareStep(gl, program, { reads, writes, count }, surfaces, strip) {
  const operands = Object.entries(reads).map(([name, [texture, start]]) => ({
    sampler: gl.getUniformLocation(program, `${name}_texture`),
    startLocation: gl.getUniformLocation(program, `${name}_start`),
    surface: surfaces[texture],
    start,
  }));
  const outputStart = gl.getUniformLocation(program, "y_start");
  const target = surfaces[writes[0]];
  const detour = operands.some(({ surface }) => surface === target) ? strip : undefined;
  return () => {
    gl.useProgram(program);
    operands.forEach(({ sampler, startLocation, surface, start }, unit) => {
      gl.activeTexture(gl.TEXTURE0 + unit);
      surface.bind();
      gl.uniform1i(sampler, unit);
      gl.uniform1i(startLocation, start);
    });
    for (const band of target.bands(writes[1], count, detour?.height)) {
      const top = detour ? 0 : band.y;
      (detour ?? target).attach(band.layer);
      gl.uniform1i(outputStart, writes[1] - band.corner + top * target.width);
      gl.viewport(0, top, target.width, band.rows);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
      if (!detour) continue;
      target.attach(band.layer, gl.DRAW_FRAMEBUFFER);
      for (const { x, y, width, rows } of target.rectangles(band)) {
        const from = y - band.y;
        gl.blitFramebuffer(x, from, x + width, from + rows, x, y, x + width, y + rows, gl.COLOR_BUFFER_BIT, gl.NEAREST);
      }
    }
  };
}

/**
 * @param {Program} program
 * @param {() => Promise<Uint8Array<ArrayBuffer>>} loadWeights
 * @returns {Promise<{ run: (inputs: Values[]) => Promise<Values[]>, dispose: () => void }>}
 */
export async function startProgram(program, loadWeights) {
  const gl = openContext();
  // A page may have only a few contexts, and this is the one way to give one back.
  const dispose = () => gl.getExtension("WEBGL_lose_context")?.loseContext();
  try {
    requireFeatures(gl, program.textures);
    const linked = linkAll(gl, new Set(program.steps.map((step) => step.shader)));
    const weights = await loadWeights();
    const surfaces = program.textures.map((texture) => new Surface(gl, texture));
    for (const { texture, byte, count } of program.weights) {
      surfaces[texture].write(0, new Int32Array(weights.buffer, weights.byteOffset + byte, count));
    }
    const strip = surfaces.find((_, i) => program.textures[i].isStrip);
    const draws = program.steps.map((step) => prepareStep(gl, linked[step.shader], step, surfaces, strip));
    requireSuccess(gl);

    /** @param {Values[]} inputs */
    const run = async (inputs) => {
      program.inputs.forEach(({ place: [texture, start] }, i) => surfaces[texture].write(start, inputs[i]));
      for (const draw of draws) draw();
      const outputs = program.outputs.map(({ place: [texture, start], count, type }) =>
        new (type === "float32" ? Float32Array : Int32Array)(surfaces[texture].read(start, count)));
      requireSuccess(gl);
      return outputs;
    };
    return { run, dispose };
  } catch (error) {
    dispose();
    throw error;
  }
}
