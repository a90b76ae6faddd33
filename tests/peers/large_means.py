"""Checks that an exported LayerNormalization gives PyTorch's float64 answer in onnxruntime where its input has a huge
mean, and that ordinary transformers gain no nodes for that.

    large_means.py build/axiscope       in a Python that has torch, torchvision and onnxruntime
"""
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from torch import nn

WIDTH = 48


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def changed(layer, **changes):
    for name, change in changes.items():
        getattr(layer, name).data = change(getattr(layer, name).data)
    return layer


def dense(**changes):
    return changed(nn.Linear(WIDTH, WIDTH), **changes)


def risky():
    """Each gives values whose mean is about a thousand times their deviation."""
    x, swapped = torch.randn(2, WIDTH, WIDTH), Apply(lambda x: x.transpose(1, 2))
    raised = {"bias": lambda bias: bias + 1000}
    return {
        "averaging weights": ([dense(weight=lambda w: w.abs() / w.abs().sum(1, keepdim=True))], x + 200),
        "nearly equal weights": ([dense(weight=lambda w: 1 + w / 10), nn.ReLU()], x.abs()),
        "bias": ([dense(**raised)], x),
        "constant": ([dense(), Apply(lambda x: x + 1000)], x),
        "sigmoid": ([dense(), Apply(lambda x: 1000 * torch.sigmoid(x / 200))], x),
        "shift of a normalization": ([dense(), changed(nn.LayerNorm(WIDTH), **raised)], x),
        "convolution's bias": ([changed(nn.Conv1d(WIDTH, WIDTH, 1), **raised), swapped], x),
        "along time": ([dense(bias=lambda bias: bias.sign() * 1000), swapped], x),
        "embedding": ([changed(nn.Embedding(9, WIDTH), weight=lambda w: w + 1000)], torch.arange(9)[None]),
    }


def ordinary():
    encoder = [nn.TransformerEncoderLayer(WIDTH, 4, 96, batch_first=True, norm_first=first) for first in (False, True)]
    models, images = torchvision.models, torch.randn(1, 3, 32, 32)
    return {
        "encoder": (nn.Sequential(nn.Embedding(9, WIDTH), *encoder), torch.arange(9)[None]),
        "vit": (models.VisionTransformer(32, 8, 2, 4, WIDTH, 96), images),
        "swin": (models.SwinTransformer([4, 4], WIDTH, [2, 1], [2, 4], [4, 4]), images),
        "convnext": (models.ConvNeXt([models.convnext.CNBlockConfig(WIDTH, None, 2)]), images),
    }


def exported(model, x, folder):
    """The number of means that the export adds, and its result."""
    torch.onnx.export(model.eval(), (x,), folder / "a.onnx", input_names=["x"], opset_version=17, dynamo=False)
    subprocess.run([sys.argv[1], "export", folder / "a.onnx", "--target", "onnx", "--passes", "default",
                    "-o", folder / "b.onnx"], check=True, capture_output=True)
    before, after = (sum(node.op_type == "ReduceMean" for node in onnx.load(folder / name).graph.node)
                     for name in ("a.onnx", "b.onnx"))
    return after - before, onnxruntime.InferenceSession(folder / "b.onnx").run(None, {"x": x.numpy()})[0]


def main(folder):
    torch.manual_seed(0)
    faults = 0
    for name, (layers, x) in risky().items():
        model = nn.Sequential(*layers, nn.LayerNorm(WIDTH))
        _, got = exported(model, x, folder)
        bare = onnxruntime.InferenceSession(folder / "a.onnx").run(None, {"x": x.numpy()})[0]
        wanted = model.double()(x.double() if x.is_floating_point() else x).detach().numpy()
        error = np.abs(got - wanted).max()
        print(f"{name}: off by {error:.1e}, and by {np.abs(bare - wanted).max():.1e} in PyTorch's own export")
        faults += not error < 5e-3
    for name, (model, x) in ordinary().items():
        added, _ = exported(model, x, folder)
        print(f"{name}: {added} means added")
        faults += added > 0
    return faults


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(main(Path(scratch)) > 0)
