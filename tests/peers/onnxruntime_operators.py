"""Writes models of onnxruntime's own operators, with random attributes and optional inputs, and their answers.

  onnxruntime_operators.py tests/data/onnx     writes the stored case
  onnxruntime_operators.py FOLDER COUNT        writes COUNT cases of each kind in the corpus' form, with fixed extents,
                                               with open ones, and in float16
"""
import json
import random
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from onnxruntime_trials import KINDS, Fed, declared, model_of


def write_case(folder, about, graph, feed, answers, tolerance):
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model_of(graph), folder / "model.onnx")
    spec = dict(about=about, producer=f"onnx {onnx.__version__}; answer by onnxruntime {onnxruntime.__version__}, or "
                "for its GPU operators by the formulas of its manual", model="model.onnx")
    for role, arrays in ("inputs", feed), ("outputs", answers):
        spec[role] = [dict(name=name, file=f"{role[0]}{i}.npy") for i, name in enumerate(arrays)]
        for entry in spec[role]:
            np.save(folder / entry["file"], np.array(arrays[entry["name"]], order="C"))
    (folder / "case.json").write_text(json.dumps(spec | dict(rtol=tolerance, atol=tolerance), indent=2) + "\n")


def halved(array):
    return array.astype(np.float16) if array.dtype == np.float32 else array


def write_random_case(folder, kind, form):
    """In float16, the answers are those of float32, for inputs that float16 holds exactly."""
    typed = halved if form == "float16" else np.asarray
    nodes, inputs, constants, feed, answers = [], [], [], {}, {}
    for prefix in "abcdef":
        trial = kind()
        nodes.append(trial.node(prefix))
        for i, (given, array) in enumerate(zip(trial.inputs, trial.arrays())):
            name = f"{prefix}x{i}"
            if array is not None:
                array[...] = typed(array)
            if isinstance(given, Fed):
                symbols = (given.symbols if form == "open" else "").ljust(array.ndim, ".")
                feed[name] = typed(array)
                inputs.append(declared(name, feed[name], [extent if symbol == "." else prefix + symbol
                                                          for extent, symbol in zip(array.shape, symbols)]))
            elif array is not None:
                constants.append(numpy_helper.from_array(typed(array), name))
        for i, result in zip(trial.outputs, trial.results()):
            is_statistic = trial.op == "SimplifiedLayerNormalization" and i == 1
            answers[f"{prefix}y{i}"] = result if is_statistic else typed(result)
    outputs = [declared(name, answer, [None] * answer.ndim) for name, answer in answers.items()]
    write_case(folder, kind.__name__, helper.make_graph(nodes, "g", inputs, outputs, constants), feed, answers,
               1e-2 if form == "float16" else 1e-4)


def write_stored_case(folder):
    """To keep the files few, the data is multiplied by one input, and each kind's results are joined in one output."""
    nodes, constants, answers = [], [numpy_helper.from_array(np.array([-1]), "flat")], {}
    for kind in KINDS:
        trials = [kind() for _ in range(40)]
        # One of each operator, and several of those with many forms.
        trials = list({trial.op: trial for trial in trials}.values())
        trials += [kind() for _ in range(3 if len(trials) == 1 else 0)]
        names, results = [], []
        for number, trial in enumerate(trials):
            prefix = f"{kind.__name__}{number}_"
            for i, (given, array) in enumerate(zip(trial.inputs, trial.arrays())):
                name = f"{prefix}x{i}"
                if isinstance(given, Fed) and array.dtype == np.float32:
                    nodes.append(helper.make_node("Mul", [name + "_data", "one"], [name]))
                    name += "_data"
                if array is not None:
                    constants.append(numpy_helper.from_array(array, name))
            nodes.append(trial.node(prefix))
            results += [result.astype(np.float32).ravel() for result in trial.results()]
            for name in (f"{prefix}y{i}" for i in trial.outputs):
                nodes.append(helper.make_node("Cast", [name], [name + "_real"], to=onnx.TensorProto.FLOAT))
                nodes.append(helper.make_node("Reshape", [name + "_real", "flat"], [name + "_flat"]))
                names.append(name + "_flat")
        nodes.append(helper.make_node("Concat", names, [kind.__name__], axis=0))
        answers[kind.__name__] = np.concatenate(results)
    feed = dict(one=np.ones(1, np.float32))
    graph = helper.make_graph(nodes, "g", [declared("one", feed["one"])],
                              [declared(name, answer, [None]) for name, answer in answers.items()], constants)
    write_case(folder / "onnxruntime-operators", "What onnxruntime's optimizers write", graph, feed, answers, 1e-4)


def main():
    random.seed(1)
    np.random.seed(1)
    if len(sys.argv) == 2:
        return write_stored_case(Path(sys.argv[1]))
    for kind in KINDS:
        for form in "fixed", "open", "float16":
            for number in range(int(sys.argv[2])):
                write_random_case(Path(sys.argv[1]) / f"{kind.__name__}-{form}-{number}", kind, form)


if __name__ == "__main__":
    main()
