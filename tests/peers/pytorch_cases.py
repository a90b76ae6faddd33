"""Exports a module as .pt2 files with PyTorch's answers, and holds Axiscope against those."""

import copy
import json
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
from torch.utils._pytree import tree_leaves


def as_array(value):
    tensor = torch.as_tensor(value, dtype=torch.float64 if isinstance(value, float) else None).detach()
    tensor = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).contiguous().numpy().copy()


def save(program, path):
    """Without the sample inputs, and without the folders that stack traces name."""
    program.example_inputs = None
    torch.export.save(program, path)
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items():
            if name.endswith(".json"):
                data = re.sub(rb'File \\"/[^"]*?(?:site-packages/([^"]*)|([^"/]*))\\"', rb'File \\"\1\2\\"', data)
            packing = zipfile.ZIP_DEFLATED if name.endswith(".json") else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(name), data, packing)


def write_case(folder, module, inputs, dynamic_shapes=None, other_inputs=None, forms=("default", "decomposed")):
    """Writes FOLDER/FORM.pt2, and answers.npz with eager PyTorch's results for `other_inputs`, or else `inputs`."""
    folder.mkdir(parents=True, exist_ok=True)
    given = other_inputs or inputs
    with torch.no_grad():
        outputs = tree_leaves(copy.deepcopy(module)(*copy.deepcopy(given)))
    program = torch.export.export(module, copy.deepcopy(inputs), dynamic_shapes=dynamic_shapes)
    names = [name for name in program.graph_signature.user_inputs if isinstance(name, str)]
    arrays = {name: as_array(value) for name, value in zip(names, tree_leaves(given))}
    arrays |= {f"output_{i}": as_array(value) for i, value in enumerate(v for v in outputs if v is not None)}
    np.savez(folder / "answers.npz", **arrays)
    programs = {form: program if form == "default" else program.run_decompositions() for form in forms}
    for form, each in programs.items():
        save(each, folder / f"{form}.pt2")


def wrong_in(axiscope, model, options=(), tolerance=1e-4):
    """Empty if Axiscope gives the answers beside the model, within `tolerance` of each output's largest value."""
    answers = dict(np.load(model.parent / "answers.npz"))
    with tempfile.TemporaryDirectory() as scratch:
        command = [axiscope, "run", model, *options, "-o", scratch]
        for name in (name for name in answers if not name.startswith("output_")):
            np.save(f"{scratch}/in_{name}.npy", answers[name])
            command += ["--input", f"{name}={scratch}/in_{name}.npy"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            return done.stderr.strip()[-400:] or f"exit status {done.returncode}"
        wrong = []
        for name, want in ((name, want) for name, want in answers.items() if name.startswith("output_")):
            got = np.load(f"{scratch}/{name}.npy")
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                wrong.append(f"{name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}")
                continue
            finite = np.abs(want[np.isfinite(want)].astype(float))
            bound = tolerance * finite.max(initial=0) if want.dtype.kind == "f" else 0
            if not np.allclose(got, want, rtol=0, atol=bound, equal_nan=True):
                wrong.append(f"{name} is off by {np.abs(got.astype(float) - want).max():.3g}, not at most {bound:.3g}")
    check = subprocess.run([axiscope, "check", model, "--json"], capture_output=True, text=True).stdout
    wrong += [finding["message"] for finding in json.loads(check)["findings"] if finding["kind"] == "declared-shape"]
    return "; ".join(wrong)


def check(axiscope, folders):
    """Prints a line for each model that is wrong as it is read or after the default passes, and counts those."""
    models = [model for folder in folders for model in sorted(Path(folder).glob("*.pt2"))]
    failures = 0
    for model in models:
        if wrong := wrong_in(axiscope, model) or wrong_in(axiscope, model, ["--passes", "default"]):
            print(f"{model.parent.name}/{model.name}: {wrong}", flush=True)
            failures += 1
    print(f"{len(models) - failures} of {len(models)} give PyTorch's answers.")
    return failures
