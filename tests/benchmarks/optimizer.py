"""Optimizes models beside onnxslim, or with no models, shows how time and the history's memory grow with the graph.

It needs onnx and onnxslim. All times are CPU times, and include reading and writing the model.
"""
import argparse
import multiprocessing
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnx.inliner
import onnxslim
from onnx import helper, numpy_helper


def count_nodes(path):
    def count(graph):
        return sum(1 + sum(count(a.g) for a in node.attribute if a.HasField("g")) for node in graph.node)
    return count(onnx.inliner.inline_local_functions(onnx.load(path)).graph)


def measure(*command):
    """The CPU seconds and the peak megabytes of a command, by GNU time, since a child of ours inherits our peak."""
    report = subprocess.run(["time", "-f", "%U %S %M", *map(str, command)], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True, check=True).stderr
    user, system, kilobytes = map(float, report.splitlines()[-1].split())
    return user + system, kilobytes / 1000


def slim(model, output, limit, seconds):
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    start = time.process_time()
    onnx.save(onnxslim.slim(onnx.load(model)), output)
    seconds.value = time.process_time() - start


def compare(program, models, limit, folder):
    print("| Model | Nodes | Axiscope | onnxslim | Axiscope's time | onnxslim's time |\n|-|-|-|-|-|-|")
    wins, totals, stopped = [], np.zeros(2), False
    for model in models:
        ours, theirs = folder / "ours.onnx", folder / "theirs.onnx"
        our_time, _ = measure(program, "export", model, "--target", "onnx", "--passes", "default", "-o", ours)
        seconds = multiprocessing.Value("d", limit)
        peer = multiprocessing.Process(target=slim, args=(model, theirs, limit, seconds))
        peer.start()
        peer.join()
        if peer.exitcode > 0:
            raise SystemExit(f"onnxslim fails on {model}")
        finished = peer.exitcode == 0
        stopped |= not finished
        totals += our_time, seconds.value
        if finished:
            wins.append(count_nodes(ours) <= count_nodes(theirs))
        print(f"| {model.parent.name} | {count_nodes(model):,} | {count_nodes(ours):,} |",
              f"{count_nodes(theirs):,}" if finished else "stopped", f"| {our_time:.2f} s |",
              f"{'' if finished else 'over '}{seconds.value:.2f} s |", flush=True)
    print(f"\nNo more nodes on {sum(wins)} of {len(wins)} models;",
          f"{'under ' if stopped else ''}{totals[0] / totals[1]:.3f} of onnxslim's time.")


def write_chain(path, nodes):
    """Blocks that give most passes some work, with weights of their own."""
    random = np.random.default_rng(0)
    graph = helper.make_graph([], "chain", [helper.make_tensor_value_info("x", 1, ["batch", 4, 8, 8])], [])

    def constant(values):
        graph.initializer.append(numpy_helper.from_array(np.asarray(values), f"c{len(graph.initializer)}"))
        return graph.initializer[-1].name

    def weights(*shape):
        return constant(random.uniform(0.1, 0.3, shape).astype(np.float32))

    def add(op, *inputs, **attributes):
        graph.node.append(helper.make_node(op, inputs, [f"v{len(graph.node)}"], **attributes))
        return graph.node[-1].output[0]

    x = "x"
    while len(graph.node) < nodes:
        y = add("Conv", add("Pad", x, constant([0, 0, 1, 1, 0, 0, 1, 1])), weights(4, 4, 3, 3))
        y = add("Mul", add("BatchNormalization", y, *(weights(4) for _ in range(4))), weights(4, 1, 1))
        y = add("Transpose", add("Tanh", add("Transpose", y, perm=[0, 2, 3, 1])), perm=[0, 3, 1, 2])
        x = add("Add", add("Reshape", y, add("Shape", x)), x)
    graph.output.append(helper.make_tensor_value_info(x, 1, None))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def show_growth(program, folder):
    print("| Nodes | Time | Peak memory | Time a node | Memory a node |\n|-|-|-|-|-|")
    for nodes in (12_500, 25_000, 50_000, 100_000):
        write_chain(folder / "chain.onnx", nodes)
        seconds, megabytes = measure(program, "passes", folder / "chain.onnx", "--passes", "lower,default")
        print(f"| {nodes:,} | {seconds:.1f} s | {megabytes:.0f} MB | {seconds / nodes * 1e6:.0f} µs |",
              f"{megabytes / nodes * 1000:.1f} kB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--program", default=Path(__file__).resolve().parents[2] / "build" / "axiscope")
    parser.add_argument("--limit", type=int, default=900, help="the CPU seconds after which onnxslim is stopped")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.models:
            compare(args.program, args.models, args.limit, Path(folder))
        else:
            show_growth(args.program, Path(folder))


if __name__ == "__main__":
    main()
