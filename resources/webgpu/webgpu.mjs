// Runs a model's compute shaders with WebGPU, within the default limits of a device unless its sizes are open.
// Weights and values lie in a few large buffers. A step tells its shader where in them its operands begin.

/** @typedef {Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer>} Values */
/**
 * @typedef {object} Bank A buffer.
 * @property {number} bytes
 * @property {number} [weights] For one that shaders only read: the byte of the weights at which its contents begin.
 */
/**
 * @typedef {object} Place Where an input or an output lies.
 * @property {number} bank
 * @property {number} offset In values of four bytes.
 * @property {number} count
 * @property {string} type
 */
/**
 * @typedef {object} Step
 * @property {string} shader Its source.
 * @property {number[]} banks They follow the offsets in the shader's bindings.
 * @property {Record<string, number>} offsets In the sequence of the shader's `Offsets`, which ends with any sizes.
 * @property {[number, number?]} workgroups
 */
/**
 * @typedef {object} Program
 * @property {Bank[]} banks
 * @property {Place[]} inputs
 * @property {Place[]} outputs
 * @property {Step[]} steps
 */

const MOST_WORKGROUPS = 65535;

/** @param {boolean} isOpen Then all values lie in one bank, which may have to be large. */
async function openDevice(isOpen) {
  if (!globalThis.navigator?.gpu) {
    throw new Error("WebGPU is not available here. It needs a recent browser, and a page from https or localhost.");
  }
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("WebGPU is not available here: the browser offers no adapter.");
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice(isOpen ? { requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } } : {});
}

/**
 * WebGPU reports errors apart from the calls that cause them. This makes them exceptions.
 * @template T
 * @param {GPUDevice} device
 * @param {() => T} work
 * @returns {Promise<T>}
 */
async function checked(device, work) {
  /** @type {GPUErrorFilter[]} */
  const kinds = ["validation", "internal", "out-of-memory"];
  for (const kind of kinds) device.pushErrorScope(kind);
  const result = work();
  const error = (await Promise.all(kinds.map(() => device.popErrorScope()))).find(Boolean);
  if (error) throw new Error(`WebGPU can't run this model: ${error.message}`);
  return result;
}

/**
 * @param {GPUDevice} device
 * @param {Bank} bank
 * @param {Uint8Array<ArrayBuffer>} [weights]
 */
function createBank(device, bank, weights) {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size: Math.max(bank.bytes, 4), usage });
  if (weights && bank.weights !== undefined) device.queue.writeBuffer(buffer, 0, weights, bank.weights, bank.bytes);
  return buffer;
}

/**
 * @param {GPUDevice} device
 * @param {Program} program
 * @param {Step} step
 */
function createPipeline(device, program, { shader, banks }) {
  /** @type {GPUBufferBindingType[]} */
  const types = banks.map((bank) => (program.banks[bank].weights === undefined ? "storage" : "read-only-storage"));
  types.unshift("uniform");
  const bindings = device.createBindGroupLayout({
    entries: types.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
  });
  return device.createComputePipeline({
    layout: device.createPipelineLayout({ bindGroupLayouts: [bindings] }),
    compute: { module: device.createShaderModule({ code: shader }), entryPoint: "main" },
  });
}

/**
 * What a model keeps on its device, also when its sizes change.
 * @typedef {{ buffers: GPUBuffer[], uniforms: GPUBuffer[], pipelines: Map<string, GPUComputePipeline> }} Resources
 */

/**
 * Makes all that the runs at one choice of sizes share.
 * @param {GPUDevice} device
 * @param {Program} program
 * @param {Resources} resources
 * @param {Uint8Array<ArrayBuffer>} [weights] The first time.
 */
function prepare(device, program, { buffers, uniforms, pipelines }, weights) {
  program.banks.forEach((bank, i) => {
    if (buffers[i]?.size >= bank.bytes) return;
    buffers[i]?.destroy();
    buffers[i] = createBank(device, bank, weights);
  });
  const dispatches = program.steps.flatMap((step, i) => {
    const [count, given = 1] = step.workgroups;
    if (count === 0) return [];
    const pipeline = pipelines.get(step.shader) ?? createPipeline(device, program, step);
    pipelines.set(step.shader, pipeline);
    const offsets = Int32Array.from(Object.values(step.offsets));
    // With another number of trips in a loop, another step has this place.
    if (!(uniforms[i]?.size >= offsets.byteLength)) {
      uniforms[i]?.destroy();
      const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
      uniforms[i] = device.createBuffer({ size: Math.ceil(offsets.length / 4) * 16, usage });
    }
    device.queue.writeBuffer(uniforms[i], 0, offsets);
    const bound = [uniforms[i], ...step.banks.map((bank) => buffers[bank])];
    const bindings = device.createBindGroup({
      layout: pipeline.getBindGroupLayout(0),
      entries: bound.map((buffer, binding) => ({ binding, resource: { buffer } })),
    });
    const rows = Math.ceil(count / MOST_WORKGROUPS);
    return { pipeline, bindings, across: Math.ceil(count / rows), down: given * rows };
  });
  return { buffers, dispatches };
}

/**
 * Queues a whole run as one submission, and returns the buffers that will hold the outputs.
 * @param {GPUDevice} device
 * @param {Program} program
 * @param {ReturnType<typeof prepare>} prepared
 * @param {Values[]} inputs
 */
function submit(device, program, { buffers, dispatches }, inputs) {
  program.inputs.forEach(({ bank, offset }, i) => device.queue.writeBuffer(buffers[bank], 4 * offset, inputs[i]));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  for (const { pipeline, bindings, across, down } of dispatches) {
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindings);
    pass.dispatchWorkgroups(across, down);
  }
  pass.end();
  const results = program.outputs.map(({ bank, offset, count }) => {
    const result = device.createBuffer({ size: 4 * count, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    encoder.copyBufferToBuffer(buffers[bank], 4 * offset, result, 0, 4 * count);
    return result;
  });
  device.queue.submit([encoder.finish()]);
  return results;
}

/**
 * @param {GPUBuffer} buffer
 * @param {string} type
 * @returns {Promise<Values>}
 */
async function readBack(buffer, type) {
  try {
    await buffer.mapAsync(GPUMapMode.READ);
    const bytes = buffer.getMappedRange().slice(0);
    return type === "int32" ? new Int32Array(bytes) : new Float32Array(bytes);
  } finally {
    buffer.destroy();
  }
}

/**
 * @param {Program} program
 * @param {() => Promise<Uint8Array<ArrayBuffer>>} loadWeights
 * @param {(layout: import("./runtime.mjs").Layout) => Program} [programFor] With open sizes.
 */
export async function startProgram(program, loadWeights, programFor) {
  const device = await openDevice(programFor !== undefined);
  /** @type {Resources} */
  const resources = { buffers: [], uniforms: [], pipelines: new Map() };
  let prepared = await loadWeights()
    .then((weights) => checked(device, () => prepare(device, program, resources, weights)))
    .catch((error) => {
      device.destroy();
      throw error;
    });
  /** @type {unknown} */
  let placed;

  /**
   * @param {Values[]} inputs
   * @param {import("./runtime.mjs").Layout} [layout]
   */
  async function run(inputs, layout) {
    if (programFor && layout && layout !== placed) {
      placed = undefined;
      program = programFor(layout);
      prepared = await checked(device, () => prepare(device, program, resources)).catch((error) => {
        // A bank for which there was too little memory must not be kept.
        program.banks.forEach((bank, i) => bank.weights === undefined && delete resources.buffers[i]);
        throw error;
      });
      placed = layout;
    }
    const results = await checked(device, () => submit(device, program, prepared, inputs));
    try {
      return await Promise.all(results.map((buffer, i) => readBack(buffer, program.outputs[i].type)));
    } catch (cause) {
      // A lost device ignores all work without a word. Only reading from it fails.
      throw new Error("The WebGPU device was lost. Load the model again.", { cause });
    }
  }

  const mostBytes = Math.min(device.limits.maxBufferSize, device.limits.maxStorageBufferBindingSize);
  return { run, dispose: () => device.destroy(), mostBytes };
}
