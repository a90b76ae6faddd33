// Runs in Chromium, for in_browser.mjs. Numbers travel as text, since JSON has no infinities.
const AsyncFunction = (async () => {}).constructor;
const arrays = { float32: Float32Array, int32: Int32Array };

const feedsOf = (model, inputs, value = Number) =>
  Object.fromEntries(model.inputs.map(({ name, type }, i) => [name, arrays[type].from(inputs[i], value)]));

async function outputsOf(model, feeds) {
  const { outputs } = model;
  const results = await model.run(feeds);
  return outputs.map(({ name, shape }) => ({
    shape,
    arrayClass: results[name].constructor.name,
    values: Array.from(results[name], String),
  }));
}

/** All runs are queued before the first has ended, so each must keep the sizes at which it was called. */
async function runRounds(load, backend, rounds) {
  const model = await load({ backends: [backend], sizes: rounds[0].sizes });
  const runs = rounds.map(async ({ sizes, inputs }) => {
    model.resize(sizes);
    return outputsOf(model, feedsOf(model, inputs));
  });
  return { outputs: (await Promise.all(runs).finally(model.dispose)).flat() };
}

async function runModel(load, feedsFor) {
  const model = await load();
  try {
    // The first run is on zeros, so that whatever one run leaves behind shows in the next. A guard may reject them.
    await model.run(feedsFor(model, () => 0)).catch((error) => {
      if (!(error instanceof RangeError)) throw error;
    });
    return { outputs: await outputsOf(model, feedsFor(model)) };
  } finally {
    await model.dispose();
  }
}

async function runJob({ folder, rounds, script, backend }) {
  const { load } = await import(`/${folder}/model.mjs`);
  if (backend) return runRounds(load, backend, rounds);
  const feedsFor = (model, value) => feedsOf(model, rounds[0].inputs, value);
  if (!script) return runModel(load, feedsFor);
  return { answer: String(await new AsyncFunction("load", "feedsFor", script)(load, feedsFor)) };
}

export async function runJobs() {
  const results = [];
  for (const job of await (await fetch("/jobs.json")).json()) {
    results.push(await runJob(job).catch((error) => ({ error: String(error) })));
  }
  return JSON.stringify(results);
}
