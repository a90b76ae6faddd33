"""Times the interpreter beside onnxruntime, one thread each, on full-size networks with random weights.

It needs torchvision and onnxruntime, and `cmake --build build --target axiscope time_interpreter`.
"""
import statistics
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision

BUILD = Path(__file__).resolve().parents[2] / "build"
RUNS = 31
ROUNDS = 3


def time_onnxruntime(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    runtime = onnxruntime.InferenceSession(model, options)
    feeds = {"image": np.random.default_rng(0).uniform(-1, 1, (1, 3, 224, 224)).astype(np.float32)}
    return 1000 * statistics.median(timeit.repeat(lambda: runtime.run(None, feeds), number=1, repeat=RUNS))


def time_axiscope(model):
    return float(subprocess.check_output([BUILD / "tests" / "time_interpreter", model, "none", str(RUNS)]))


def main():
    print("| Model | Axiscope | onnxruntime | Ratio |\n|-|-|-|-|")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("resnet18", "mobilenet_v2"):
            torch.manual_seed(0)
            model = f"{folder}/{name}.onnx"
            network = getattr(torchvision.models, name)(weights=None).eval()
            torch.onnx.export(network, torch.zeros(1, 3, 224, 224), model, input_names=["image"], dynamo=False)
            # In turns, so that both meet the same load on the machine.
            rounds = [(time_axiscope(model), time_onnxruntime(model)) for _ in range(ROUNDS)]
            ours, theirs = (statistics.median(times) for times in zip(*rounds))
            print(f"| {name} | {ours:.1f} ms | {theirs:.1f} ms | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
