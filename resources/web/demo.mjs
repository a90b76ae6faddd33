// Runs the exported model on made-up inputs, and checks it against what Axiscope's interpreter gave for them.

/** @typedef {import("./runtime.mjs").Port} Port */
/** @typedef {import("./runtime.mjs").Values} Values */
/** @typedef {Awaited<ReturnType<typeof import("./runtime.mjs").createModel>>} Model */
/** @typedef {{ scale: number, stride: number, values: (number | string)[] }} Expected Every `stride`th value. */

/**
 * Reals from -1 to 1, and integers of 0 or 1, from the generator that the export used.
 * @param {Port[]} inputs
 * @returns {Record<string, Values>}
 */
function madeUpInputs(inputs) {
  let state = 1;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0);
  return Object.fromEntries(inputs.map(({ name, shape, type }) => {
    const size = { length: shape.reduce((count, extent) => count * extent, 1) };
    return [name, type === "float32" ? Float32Array.from(size, () => (next() >>> 8) / 2 ** 23 - 1)
      : Int32Array.from(size, () => next() >>> 31)];
  }));
}

/**
 * The largest difference, as a share of the output's largest value.
 * @param {Values} actual
 * @param {Expected} expected
 * @returns {number}
 */
function errorOf(actual, { scale, stride, values }) {
  const differences = values.map(Number).map((value, i) => {
    const same = value === actual[i * stride] || Object.is(value, actual[i * stride]);
    return same ? 0 : Math.abs(actual[i * stride] - value);
  });
  return Math.max(0, ...differences) / (scale || 1);
}

/**
 * @param {Model} model
 * @param {Record<string, { tolerance: number, outputs: Expected[] }>} expected For each backend's own weights.
 */
export async function check(model, expected) {
  const { tolerance, outputs } = expected[model.backend];
  const feeds = madeUpInputs(model.inputs);
  await model.run(feeds);
  const begun = performance.now();
  const results = await model.run(feeds);
  const milliseconds = performance.now() - begun;
  const errors = outputs.map((stored, i) => errorOf(results[model.outputs[i].name], stored));
  return { results, errors, milliseconds, isRight: errors.every((error) => error <= tolerance) };
}

/**
 * @param {string} table
 * @param {Port} port
 * @param {string[]} more
 */
function addRow(table, { name, type, shape, order }, ...more) {
  const row = /** @type {HTMLTableElement} */ (document.getElementById(table)).insertRow();
  const axes = shape.map((extent, i) => (order[i] ? `${order[i]} ${extent}` : extent)).join(" × ") || "scalar";
  for (const text of [name, type, axes, ...more]) row.insertCell().textContent = text;
}

/**
 * Fills in index.html. With all backends exported, "?backend=webgl" in the address chooses one.
 * @param {(options: { backends?: string[], sizes?: object }) => Promise<Model>} load
 */
export async function show(load) {
  const verdict = /** @type {HTMLElement} */ (document.getElementById("verdict"));
  const percent = (/** @type {number} */ share) => `${Number((100 * share).toPrecision(2))}%`;
  verdict.textContent = "Running…";
  try {
    const chosen = new URLSearchParams(location.search).getAll("backend");
    const expected = await (await fetch("expected.json")).json();
    const { sizes } = Object.values(expected)[0];
    const model = await load({ backends: chosen.length > 0 ? chosen : undefined, sizes });
    for (const input of model.inputs) addRow("inputs", input);
    const example = /** @type {HTMLElement} */ (document.querySelector("pre"));
    if (sizes) example.textContent = example.innerText.replace("load()", () => `load({ sizes: ${JSON.stringify(sizes)} })`);
    const { results, errors, milliseconds, isRight } = await check(model, expected);
    model.outputs.forEach((output, i) => {
      const first = Array.from(results[output.name].subarray(0, 4), (value) => Number(value.toPrecision(4)));
      addRow("outputs", output, first.join(", "), i < errors.length ? percent(errors[i]) : "");
    });
    const { tolerance, weightError } = expected[model.backend];
    const rounding = weightError > 0 ? ` Rounding the weights has moved them by ${percent(weightError)}.` : "";
    const judgement = errors.length === 0 ? "There are no stored outputs to check against."
      : `The outputs ${isRight ? "agree with the stored ones, within" : "differ from the stored ones, by more than"} ${percent(tolerance)}.${rounding}`;
    verdict.textContent = `${judgement} A run took ${milliseconds.toFixed(1)} ms with the backend ${model.backend}.`;
    verdict.className = errors.length === 0 ? "" : isRight ? "right" : "wrong";
  } catch (error) {
    verdict.textContent = String(error);
    verdict.className = "wrong";
  }
}
