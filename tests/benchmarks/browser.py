"""Runs browser.mjs, with the given options, on full-size networks with random weights. It needs torchvision."""
import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import torchvision


def export(name, folder):
    torch.manual_seed(0)
    network = getattr(torchvision.models, name)(weights=None)
    # With the statistics of a real batch, the activations don't fade, so that comparing the answers means something.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        network(torch.rand(4, 3, 224, 224) * 2 - 1)
    model = f"{folder}/{name}.onnx"
    # onnxruntime's WebGL backend has Clip and Gemm for this opset.
    torch.onnx.export(network.eval(), torch.zeros(1, 3, 224, 224), model, input_names=["image"], opset_version=13,
                      dynamo=False)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["webassembly", "webgpu", "webgl"])
    parser.add_argument("--starts", type=int, help="how often the first result is timed")
    parser.add_argument("--warm-up", type=int, help="the runs before the steady state")
    parser.add_argument("--runs", type=int, help="the runs that are timed in it")
    # A mistake is better found before the networks are made.
    parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        models = [export(name, folder) for name in ("resnet18", "mobilenet_v2")]
        return subprocess.call(["node", Path(__file__).with_suffix(".mjs"), *sys.argv[1:], *models])


if __name__ == "__main__":
    sys.exit(main())
