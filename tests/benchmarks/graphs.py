"""Times the window on models beside plain dot, or with no models, on generated graphs of two sizes.

It needs onnx, dot, and the targets axiscope and benchmarks.
"""
import argparse
import os
import random
import resource
import subprocess
import tempfile
from pathlib import Path

import onnx
from onnx import helper

BUILD = Path(__file__).resolve().parents[2] / "build"
# Where dot is stopped, it has already taken this many times our time.
CAP = 22
UNARY = ["Relu", "Tanh", "Sigmoid", "Neg", "Abs", "Softsign", "HardSigmoid", "Reciprocal", "Softplus", "Identity"]


def measure(command, seconds=None):
    """Processor seconds and peak megabytes, and whether it finished."""
    def limit():
        if seconds:
            resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=limit,
                               env={**os.environ, "QT_QPA_PLATFORM": "offscreen"})
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 or seconds, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, status == 0


def window(model, scratch, *options):
    return measure([BUILD / "axiscope", model, "--screenshot", scratch / "window.png", *options])[:2]


def name_of(model):
    return model.parent.name if model.stem == "model" else model.stem


def opening(models, scratch):
    print("| Model | Window | Memory | `dot` | Ratio |\n|-|-|-|-|-|")
    for model in models:
        ours, memory = window(model, scratch)
        subprocess.run([BUILD / "axiscope", "render", model, "-o", scratch / "graph.dot"], check=True,
                       stdout=subprocess.DEVNULL)
        theirs, _, finished = measure(["dot", "-Tsvg", scratch / "graph.dot"], max(int(CAP * ours) + 1, 11))
        more = "" if finished else "over "
        print(f"| {name_of(model)} | {ours:.2f} s | {memory:.0f} MB | {more}{theirs:.0f} s | "
              f"{more}{theirs / ours:.0f}× |", flush=True)


def synthetic(kind, count, path):
    chance = random.Random(1)
    nodes = []

    def add(*inputs, operator=None):
        operator = operator or ("Sum" if len(inputs) > 1 else chance.choice(UNARY))
        nodes.append(helper.make_node(operator, inputs, [f"t{len(nodes)}"], f"n{len(nodes)}"))
        return f"t{len(nodes) - 1}"

    ends = ["x"] * 6
    while len(nodes) < count:
        if kind == "no waist":
            ends = [add(end, chance.choice(ends)) if chance.random() < 0.3 else add(end) for end in ends]
            continue
        if kind == "equal blocks":
            chance.seed(1)
        branches = [ends[0]] * chance.randint(3, 6)
        for i in range(len(branches)):
            for _ in range(chance.randint(1, 6)):
                branches[i] = add(branches[i])
        ends = [add(*branches)]
    values = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 8, 16, 16])
              for name in ("x", add(*ends, operator="Sum"))]
    graph = helper.make_graph(nodes, kind, values[:1], values[1:])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def scaling(scratch):
    print("| All groups open | 10,000 nodes | 100,000 nodes | Time | Memory |\n|-|-|-|-|-|")
    for kind in ("equal blocks", "unlike blocks", "no waist"):
        results = []
        for count in (10_000, 100_000):
            synthetic(kind, count, scratch / "model.onnx")
            results.append(window(scratch / "model.onnx", scratch, "--expand"))
        (small, small_memory), (large, large_memory) = results
        print(f"| {kind} | {small:.1f} s, {small_memory:.0f} MB | {large:.1f} s, {large_memory:.0f} MB | "
              f"{large / small:.1f}× | {large_memory / small_memory:.1f}× |", flush=True)


def painting(models):
    print("\n| One frame | Panning | Zooming | Whole graph |\n|-|-|-|-|")
    for model in models:
        times = subprocess.check_output([BUILD / "tests/time_painting", model], stderr=subprocess.DEVNULL).split()
        print(f"| {name_of(model)} | " + " | ".join(f"{float(time):.1f} ms" for time in times) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as folder:
        if models:
            opening(models, Path(folder))
            painting(models)
        else:
            scaling(Path(folder))


if __name__ == "__main__":
    main()
