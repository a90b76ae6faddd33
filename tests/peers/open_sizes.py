"""Exports each corpus model that has open extents once, and runs it in Chromium at three sizes against the interpreter.

usage: open_sizes.py PROGRAM CASE_FOLDER...
"""
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

BACKENDS = ["webassembly", "webgpu", "fallback"]
# An odd size, one that is larger and a multiple of four, and then the smallest. Other symbols count tokens.
SIZES = {"batch": [2, 3, 1], "images": [3, 1, 2], "height": [37, 64, 32], "width": [51, 40, 32],
         "samples": [333, 512, 200], "past_sequence": [2, 8, 0]}
TOKENS = [7, 12, 1]
SCRIPT = """
const { rounds, folder, backend } = %s;
const model = await load({ backends: [backend], sizes: rounds[0] });
const bytesOf = async (name) => (await fetch(`/${folder}/${name}`)).arrayBuffer();
const arrays = { float32: Float32Array, int32: Int32Array };
const all = [];
for (const [round, sizes] of rounds.entries()) {
  model.resize(sizes);
  const feeds = {};
  for (const [i, { name, type }] of model.inputs.entries()) {
    feeds[name] = new arrays[type](await bytesOf(`${round}/${i}.bin`));
  }
  const results = await model.run(feeds);
  all.push(model.outputs.map(({ name, shape }) => ({ shape, values: Array.from(results[name], String) })));
}
await model.dispose();
return JSON.stringify(all);
"""


def run(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip())


def sizes_in(symbols, round_):
    sizes = {name: SIZES.get(name, TOKENS)[round_] for name in symbols}
    if "total_sequence" in sizes:
        sizes["total_sequence"] = sizes["past_sequence"] + sizes["sequence"]
    return sizes


def prepare(program, case, folder):
    """Returns the sizes and the interpreter's outputs for each round; nothing for a model without open extents."""
    about = json.loads((case / "case.json").read_text())
    model = case / about["model"]
    declared = {each.name: [extent.dim_param or extent.dim_value for extent in each.type.tensor_type.shape.dim]
                for each in onnx.load(model, load_external_data=False).graph.input}
    shapes = [declared[each["name"]] for each in about["inputs"]]
    symbols = {extent for shape in shapes for extent in shape if isinstance(extent, str)}
    if not symbols:
        return []
    run(program, "export", model, "--target", "web", "-o", folder)
    random = np.random.default_rng(1)
    rounds = []
    for round_ in range(3):
        sizes, place, options = sizes_in(symbols, round_), folder / str(round_), []
        place.mkdir()
        for i, (each, shape) in enumerate(zip(about["inputs"], shapes)):
            # The case's own values suit the input, be it an image, tokens or a mask.
            values = random.choice(np.load(case / each["file"]).ravel(), [sizes.get(e, e) for e in shape])
            if "mask" in each["name"]:
                values[..., 0] = 1
            np.save(place / f"{i}.npy", values)
            values.astype(np.float32 if values.dtype.kind == "f" else np.int32).tofile(place / f"{i}.bin")
            options += ["--input", f"{each['name']}={place / f'{i}.npy'}"]
        run(program, "run", model, "-o", place, *options)
        rounds.append((sizes, [np.load(place / f"output_{i}.npy") for i in range(len(about["outputs"]))], about))
    return rounds


def compare(rounds, result):
    if "error" in result:
        raise RuntimeError(result["error"])
    for (sizes, expected, about), outputs in zip(rounds, json.loads(result["answer"]), strict=True):
        for wanted, output in zip(expected, outputs, strict=True):
            actual = np.array(output["values"], dtype=float).reshape(output["shape"])
            assert actual.shape == wanted.shape, f"{actual.shape} is not {wanted.shape} at {sizes}"
            np.testing.assert_allclose(actual, wanted, about["rtol"], about["atol"], err_msg=str(sizes))


def main(program, *cases):
    failures, jobs, wanted = [], [], []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for number, case in enumerate(map(Path, cases)):
            try:
                rounds = prepare(program, case, root / str(number))
            except RuntimeError as error:
                failures.append(f"{case.name}: {error}")
                continue
            for backend in BACKENDS if rounds else []:
                settings = {"rounds": [each[0] for each in rounds], "folder": number, "backend": backend}
                jobs.append({"folder": number, "inputs": [], "script": SCRIPT % json.dumps(settings)})
                wanted.append((f"{case.name} in {backend}", rounds))
        (root / "jobs.json").write_text(json.dumps(jobs))
        run("node", Path(__file__).parent.parent / "support/in_browser.mjs", root)
        results = json.loads((root / "results.json").read_text())
    for (name, rounds), result in zip(wanted, results, strict=True):
        try:
            compare(rounds, result)
        except (AssertionError, RuntimeError) as error:
            failures.append(f"{name}: {error}")
    print(*failures, f"{len(wanted)} exports ran at three sizes each, with {len(failures)} failures.", sep="\n")
    return 1 if failures or not wanted else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
