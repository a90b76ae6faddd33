"""Exports attention and rotary embeddings with many combinations of attributes at opset 23, and checks the files.

    attention_exports.py build/axiscope       in a Python that has onnx and onnxruntime

Each must give in onnxruntime what the interpreter gives, also for a query that sees no key and for a lone query.
"""
import itertools
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

SHAPES = {"q": "B 4 T 8", "k": "B 4 S 8", "k2": "B 2 S 8", "k1": "B 1 S 8", "qt": "B T 4 8", "kt": "B S 2 8",
          "q3": "B T 8", "k3": "B S 8", "seen": "B 1 T S", "padding": "B 1 1 S", "seen3": "B T S", "bias": "T S",
          "heads": "4 T S", "row": "S", "angles": "T 4", "few": "B 1 T 2", "steps": "T 1 4"}
BOOLEANS = ("seen", "padding", "seen3")
MASKS = ["", ", seen", ", padding", ", bias", ", heads", ", row", ", seen, bias", ", bias, padding", ", seen, padding"]
OPERANDS = [*(f"q, {key}, {key}{mask}, groups={groups}" for key, groups in [("k", 1), ("k2", 2)] for mask in MASKS),
            "q, k1, k1, seen", "qt, kt, kt, groups=2, steps_first=true", "qt, kt, kt, seen, groups=2, steps_first=true",
            "qt, kt, kt, bias, groups=2, steps_first=true", "q3, k3, k3, seen3", "q3, k3, k3, bias"]
CALLS = [
    *(f"attention({operands}, causal={causal}, masked_score={score}, guard=\"{guard}\")"
      for operands, causal, score, guard in itertools.product(
          OPERANDS, ("false", "true"), ("-inf", "-3e38", "-1e9", "-5"), ("infinite", "hidden", "nan", "none"))),
    "attention(q, k, k, softcap=2)", "attention(q, k, k, bias, softcap=2)", "attention(q, k, k, scale=-1)",
    *(f"rotary_embedding({operands}, interleaved={interleaved})" for interleaved in ("false", "true")
      for operands in ("q, angles, angles", "q, few, few", "qt, steps, steps", "q, twice, twice, per_channel=true")),
]


def inputs_for(extents):
    random = np.random.default_rng(0)
    arrays = {name: random.normal(size=[extents.get(axis) or int(axis) for axis in shape.split()]).astype("f4")
              for name, shape in SHAPES.items()}
    arrays.update({name: arrays[name] > -0.5 for name in BOOLEANS})
    arrays["seen"][1, 0, 0] = arrays["seen3"][1, 0] = arrays["padding"][0] = False
    arrays["bias"][1:2] = arrays["bias"][0, 0] = -np.inf
    return arrays


def check(folder):
    lines = [f"input {name}: {'bool' if name in BOOLEANS else 'f32'}[{shape.replace(' ', ', ')}]"
             for name, shape in SHAPES.items()] + ["twice = concat(angles, angles, axis=1)"]
    model, written = folder / "m.axir", folder / "m.onnx"
    model.write_text("\n".join(lines + [f"output y{index} = {call}" for index, call in enumerate(CALLS)]))
    subprocess.run([sys.argv[1], "export", model, "--target", "onnx", "--opset", "23", "-o", written], check=True)
    onnx.checker.check_model(written, full_check=True)
    types = Counter(node.op_type for node in onnx.load(written).graph.node)
    print(f"{len(CALLS)} nodes; {types['Attention']} Attention and {types['RotaryEmbedding']} RotaryEmbedding")
    session, wrong = onnxruntime.InferenceSession(written), set()
    for queries, keys in [(3, 5), (1, 4), (4, 2)]:
        feeds = inputs_for({"B": 2, "T": queries, "S": keys})
        np.savez(folder / "in.npz", **feeds)
        subprocess.run([sys.argv[1], "run", model, "--input", folder / "in.npz", "-o", folder], capture_output=True)
        for index, got in enumerate(session.run(None, feeds)):
            want = np.load(folder / f"output_{index}.npy")
            if got.shape != want.shape or not np.allclose(got, want, 1e-4, 1e-5, equal_nan=True):
                wrong.add(CALLS[index])
    for call in sorted(wrong):
        print("WRONG", call)
    return bool(wrong)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(check(Path(scratch)))
