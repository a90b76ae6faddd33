"""Holds each operator of a model against the TensorFlow Lite interpreter, on the inputs that it gets there.

    python tflite_layers.py AXISCOPE MODEL.tflite...

In a deep quantized network one step of rounding grows from layer to layer, so its outputs say little. This prints the
largest error for each type of operator: in steps for a quantized result, and else as a share of its largest value.
"""
import copy
import subprocess
import sys
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
import tensorflow as tf

from tflite_cases import made_up_inputs
from tflite_files import KERNELS, schema

NAMES = {number: name for name, number in vars(schema.BuiltinOperator).items()}


def errors_in(program, content, folder):
    interpreter = tf.lite.Interpreter(model_content=content, experimental_preserve_all_tensors=True,
                                      experimental_op_resolver_type=KERNELS["optimized"])
    interpreter.allocate_tensors()
    for tensor, values in zip(interpreter.get_input_details(), made_up_inputs(content).values()):
        interpreter.set_tensor(tensor["index"], values)
    interpreter.invoke()

    # Each result becomes an output, and its readers get an input with the interpreter's values instead.
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    graph = model.subgraphs[0]
    given = {int(index): interpreter.get_tensor(index) for index in graph.inputs}
    expected = []
    graph.outputs = []
    for operator in graph.operators:
        index = int(operator.outputs[0])
        values = interpreter.get_tensor(index)
        if values.dtype.name in ("float32", "int8", "uint8", "int16") and not graph.tensors[index].isVariable:
            code = model.operatorCodes[operator.opcodeIndex]
            expected.append((NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)], values))
            given[index] = values
            operator.outputs = [len(graph.tensors), *operator.outputs[1:]]
            graph.outputs.append(len(graph.tensors))
            graph.tensors.append(copy.copy(graph.tensors[index]))
    graph.inputs, model.signatureDefs, arguments = list(given), None, []
    for index, values in given.items():
        graph.tensors[index].name = f"x{index}"
        np.save(folder / f"x{index}.npy", values)
        arguments += ["--input", f"x{index}={folder}/x{index}.npy"]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    (folder / "model.tflite").write_bytes(builder.Output())
    subprocess.run([program, "run", folder / "model.tflite", *arguments, "-o", folder], check=True,
                   stdout=subprocess.DEVNULL)
    errors = {}
    for i, (name, values) in enumerate(expected):
        error = np.abs(np.float64(np.load(folder / f"output_{i}.npy")) - values).max()
        errors[name] = max(errors.get(name, 0), error / (np.abs(values).max() or 1) if values.dtype == "f" else error)
    return errors


for path in sys.argv[2:]:
    with tempfile.TemporaryDirectory() as scratch:
        found = errors_in(sys.argv[1], Path(path).read_bytes(), Path(scratch))
    print(f"{path}:", ", ".join(f"{name} {error:.2g}" for name, error in found.items() if error > 1e-5))
