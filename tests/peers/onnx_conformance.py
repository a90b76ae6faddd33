"""Runs the operator tests of the onnx package in the interpreter, and fails if fewer than 97% pass.

    onnx_conformance.py build/axiscope [WORD...]       in a Python that has onnx; the words select tests by name

It takes the tests in the standard domain that have no randomness, and whose inputs and outputs are all tensors of
NumPy's real, integer or boolean types. Types and shapes must be equal, and reals within the tolerance of ONNX's runner.
"""
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

LEAST_SHARE = 0.97
RTOL, ATOL = 1e-3, 1e-7
TYPES = {onnx.helper.np_dtype_to_tensor_dtype(np.dtype(code)) for code in "? f2 f4 f8 i1 i2 i4 i8 u1 u2 u4 u8".split()}


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_taken(folder):
    graph = onnx.load(folder / "model.onnx").graph
    drops = "training_dropout" in folder.name and "zero_ratio" not in folder.name
    return not drops and all(value.type.tensor_type.elem_type in TYPES for value in [*graph.input, *graph.output]) and \
        not any(node.domain not in ("", "ai.onnx") or node.op_type.startswith(("Random", "Bernoulli", "Multinomial"))
                for node in nodes_of(graph))


def fault_of(folder):
    """None if the test passes."""
    graph = onnx.load(folder / "model.onnx").graph

    def stored(role, index):
        return onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"test_data_set_0/{role}_{index}.pb"))

    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.argv[1], "run", folder / "model.onnx", "--passes", "none", "-o", scratch]
        for index, value in enumerate(graph.input):
            np.save(f"{scratch}/input_{index}.npy", stored("input", index))
            command += ["--input", f"{value.name}={scratch}/input_{index}.npy"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return done.stderr.replace(f"{folder}/", "").partition("\n")[0] or f"exits with {done.returncode}"
        for index in range(len(graph.output)):
            got, want = np.load(f"{scratch}/output_{index}.npy"), stored("output", index)
            if (got.dtype, got.shape) != (want.dtype, want.shape):
                return f"output {index} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
            right = np.isclose(got, want, RTOL, ATOL, equal_nan=True) if want.dtype.kind == "f" else got == want
            if not right.all():
                return f"output {index} has {got[~right][0]}, not {want[~right][0]}"
    return None


if __name__ == "__main__":
    tests = [folder for folder in sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
             if any(word in folder.name for word in sys.argv[2:] or [""]) and is_taken(folder)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        faults = {folder.name: fault for folder, fault in zip(tests, pool.map(fault_of, tests)) if fault}
    for name, fault in faults.items():
        print(f"{name}: {fault}")
    passed = len(tests) - len(faults)
    print(f"onnx {onnx.__version__}: {passed} of {len(tests)} tests pass")
    sys.exit(not tests or passed < LEAST_SHARE * len(tests))
