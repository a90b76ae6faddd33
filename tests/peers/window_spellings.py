"""Runs what "The same window in" says, in the real frameworks, and records the results.

    AXISCOPE_SPELLINGS=asked.json build/tests/sliding_test spellingsRunInTheFrameworks
    window_spellings.py asked.json tests/data/spellings ONNX PyTorch       in a Python that has them
    window_spellings.py asked.json tests/data/spellings NNEF=INFER         with Khronos' sample interpreter

Each framework gets a file with a line for each piece of code: the number of its window in windows.txt, the code, and
the shape and a fingerprint of its result with the channels first.
"""
import functools
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def run_python(code, names):
    exec(code, names)
    return names["y"]


def run_onnx(code, case, arrays):
    import onnx
    import onnxruntime
    types = {"float32": "float", "int64": "int64"}
    inputs = ", ".join(f"{types[a.dtype.name]}{list(a.shape)} {name}" for name, a in arrays.items())
    result = f"float[{', '.join('?' * arrays['x'].ndim)}] y"
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 22]> g ({inputs}) => ({result}) {{{code}}}')
    onnx.checker.check_model(model)
    options = onnxruntime.SessionOptions()
    # Its optimizer merges a Pad of zeros into a MaxPool, which changes the result.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, arrays)[0]


def run_pytorch(code, case, arrays):
    import torch
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    if "indices" in tensors:
        tensors["indices"] %= int(np.prod(case["output"][2:]))

    class Modules:
        def __getattr__(self, name):
            def make(*arguments, **keywords):
                module = getattr(torch.nn, name)(*arguments, **keywords)
                if "Conv" in name:
                    module.load_state_dict({"weight": tensors["w"], "bias": torch.zeros_like(module.bias)})
                return module
            return make

    return run_python(code, {"torch": torch, "nn": Modules(), "F": torch.nn.functional, "np": np, **tensors}).detach()


def run_channels_last(code, case, arrays):
    os.environ["TF_XLA_FLAGS"] = "--tf_xla_enable_xla_devices"
    import keras
    import tensorflow as tf
    moved = (lambda array: array) if case["isPad"] else (lambda array: np.moveaxis(array, 1, -1))
    tensors = {"x": tf.constant(moved(arrays["x"]))}
    if "w" in arrays:
        tensors["w"] = tf.constant(np.moveaxis(arrays["w"], (0, 1), (-1, -2)))
    if "indices" in arrays:
        batch, channels, *spatial = case["output"]
        places = np.moveaxis(np.arange(np.prod(case["output"])).reshape(batch, *spatial, channels), -1, 1)
        tensors["indices"] = tf.constant(moved(places.ravel()[arrays["indices"]]))

    class Layers:
        def __getattr__(self, name):
            def make(*arguments, **keywords):
                if "Conv" in name:
                    keywords["kernel_initializer"] = lambda shape, dtype: tf.ensure_shape(tensors["w"], shape)
                return getattr(keras.layers, name)(*arguments, **keywords)
            return make

    with tf.device("/device:XLA_CPU:0" if "ranspose" in code and "dilation" in code else "/device:CPU:0"):
        y = np.asarray(run_python(code, {"tf": tf, "layers": Layers(), "ops": keras.ops, "np": np, **tensors}))
    return y if case["isPad"] else np.moveaxis(y, -1, 1)


def run_tflite(code, case, arrays):
    from tflite_files import run_builtin
    moved = (lambda array: array) if case["isPad"] else (lambda array: np.moveaxis(array, 1, -1))
    names = {"x": moved(arrays["x"]), "N": len(arrays["x"]), "inf": np.inf, "SAME": 0, "VALID": 1, "REFLECT": 0,
             "SYMMETRIC": 1}
    if "w" in arrays:
        w = arrays["w"][:, :, None] if arrays["w"].ndim == 3 else arrays["w"]
        is_swapped = "TRANSPOSE_CONV" in code or "DEPTHWISE" in code
        names["w"] = np.moveaxis(w, (0, 1), (-1, -2) if w.ndim == 5 else (-1, 0) if is_swapped else (0, -1))
    for builtin in re.findall(r"(\w+)\(", code):
        names[builtin] = functools.partial(run_builtin, builtin)
    y = run_python(code, names)
    return y if case["isPad"] else np.moveaxis(y, -1, 1)


def with_taps(case, arrays):
    """Chainer and NNEF number a maximum within its window."""
    return {**arrays, "indices": np.int32(case["taps"]).reshape(arrays["x"].shape)} if "indices" in arrays else arrays


def run_chainer(code, case, arrays):
    import chainer
    names = {**with_taps(case, arrays), "x": chainer.Variable(arrays["x"])}
    return run_python(code, {"F": chainer.functions, "np": np, **names}).array


def run_nnef(code, case, arrays, infer):
    arrays = with_taps(case, arrays)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        lines = []
        for name, array in arrays.items():
            is_real = array.dtype == np.float32
            lines.append(f"{name} = external<{'scalar' if is_real else 'integer'}>(shape = {list(array.shape)});")
            header = struct.pack("<4B12I76x", 0x4E, 0xEF, 1, 0, array.nbytes, array.ndim, *array.shape,
                                 *[0] * (8 - array.ndim), 32, 0 if is_real else 4)
            (folder / name).write_bytes(header + array.tobytes())
        body = "\n".join([*lines, code])
        (folder / "graph.nnef").write_text(f"version 1.0;\ngraph g( {', '.join(arrays)} ) -> ( y )\n{{\n{body}\n}}\n")
        done = subprocess.run([infer, folder, "--input", *(folder / name for name in arrays), "--output", folder / "y"],
                              capture_output=True, text=True)
        if "not implemented" in done.stderr:
            return None
        assert done.returncode == 0, done.stderr
        data = (folder / "y").read_bytes()
    rank, *shape = struct.unpack_from("<9I", data, 8)
    return np.frombuffer(data, np.float32, offset=128).reshape(shape[:rank])


RUNNERS = {"ONNX": run_onnx, "PyTorch": run_pytorch, "TensorFlow": run_channels_last, "Keras": run_channels_last,
           "Chainer": run_chainer, "NNEF": run_nnef, "TensorFlow Lite": run_tflite}


def describe(y):
    if y is None:
        return "not implemented"
    values = np.asarray(y, np.float64)
    return f"{'×'.join(map(str, values.shape))}\t{np.dot(values.ravel(), np.sin(np.arange(1, values.size + 1))):.5f}"


def main():
    cases = json.loads(Path(sys.argv[1]).read_text())
    for framework, *program in (argument.split("=") for argument in sys.argv[3:]):
        lines = []
        for number, case in enumerate(cases, 1):
            arrays = {name: np.array(tensor["values"], np.int64 if name == "indices" else np.float32)
                      .reshape(tensor["shape"]) for name, tensor in case["inputs"].items()}
            for code in case["code"].get(framework, []):
                try:
                    result = describe(RUNNERS[framework](code, case, arrays, *program))
                except Exception as error:
                    result = "failed"
                    print(f"{framework}, window {number}: {code}\n    {str(error)[:300]}", file=sys.stderr)
                lines.append("\t".join([str(number), code.replace("\n", " ⏎ "), result]) + "\n")
        (Path(sys.argv[2]) / f"{framework.lower().replace(' ', '-')}.txt").write_text("".join(lines))


main()
