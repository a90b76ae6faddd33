"""Writes pairs of PyTorch models, exported to ONNX, of which the second has one known mistake.

usage: conversion_pairs.py FOLDER [NAME ...]

Each case has the form of those in tests/data/pairs. A is exported with its batch normalizations and B with them folded,
so that the two graphs differ in more than the mistake. It needs PyTorch, onnx and onnxruntime.
"""
import copy
import json
import sys
import warnings
from collections import OrderedDict
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from torch import nn
from torch.nn import functional as F

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "resources" / "exporters"))
import axiscope_dump  # noqa: E402


class Apply(nn.Module):
    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def chain(**modules):
    return nn.Sequential(OrderedDict(modules))


MEAN, DEVIATION = (torch.tensor(v).view(1, 3, 1, 1) for v in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))


def classifier():
    return chain(
        prepare=Apply(lambda x: (x - MEAN) / DEVIATION), stem=nn.Conv2d(3, 4, 3, 2, 1, bias=False),
        norm=nn.BatchNorm2d(4, eps=1e-3), act=nn.LeakyReLU(0.1), pool=nn.MaxPool2d(3, 2, 1),
        pad=nn.ReflectionPad2d(1), conv=nn.Conv2d(4, 4, 3), relu=nn.ReLU6(), late=nn.BatchNorm2d(4),
        block=Apply(lambda x, c: x + c(x), nn.Conv2d(4, 4, 3, padding=1)),
        join=Apply(lambda x, c, d: torch.cat([c(x), d(x)], 1), nn.Conv2d(4, 3, 1), nn.Conv2d(4, 3, 1)),
        mean=nn.AvgPool2d(2), flat=nn.Flatten(), hidden=nn.Linear(24, 8), tanh=nn.Tanh(), square=nn.Linear(8, 8),
        soft=nn.Softmax(1)), (1, 3, 16, 16)


def decoder():
    return chain(
        dense=nn.Linear(6, 48), shape=Apply(lambda x: x.view(1, 3, 4, 4)),
        up=nn.ConvTranspose2d(3, 4, 3, 2, 1, 1), norm=nn.BatchNorm2d(4), act=nn.ELU(),
        resize=nn.Upsample(scale_factor=2, mode="bilinear"), last=Apply(lambda x: x.permute(0, 2, 3, 1)),
        mix=nn.Linear(4, 4), first=Apply(lambda x: x.permute(0, 3, 1, 2)), conv=nn.Conv2d(4, 4, 3, 2),
        shuffle=nn.PixelShuffle(2), out=nn.Sigmoid()), (1, 6)


def attend(scale):
    def forward(x, q, k, v):
        scores = q(x) @ k(x).transpose(1, 2) * scale + torch.full((5, 5), -1e9).triu(1)
        return x + scores.softmax(-1) @ v(x)
    return forward


def sequence():
    return chain(
        lstm=Apply(lambda x, cell: cell(x)[0], nn.LSTM(4, 6, batch_first=True)), norm=nn.LayerNorm(6, eps=1e-3),
        attention=Apply(attend(0.4), *(nn.Linear(6, 6) for _ in range(3))), wide=nn.Linear(6, 10), gelu=nn.GELU(),
        narrow=nn.Linear(10, 5), soft=nn.Softmax(2)), (1, 5, 4)


def normalized(x):
    return x / (x * x).mean(-1, keepdim=True).sqrt()


def loud():
    return chain(
        dense=nn.Linear(6, 8), gain=Apply(lambda x: x * 500), norm=Apply(normalized), out=nn.Linear(8, 4)), (2, 6)


def small():
    return chain(conv=nn.Conv2d(3, 4, 3), act=nn.ReLU(), flat=nn.Flatten(), dense=nn.Linear(64, 5)), (1, 3, 6, 6)


def calibrate_on_pixels(path, x, expected):
    """Quantizes the file for inputs that are 255 times too large. Returns the error of a right calibration."""
    class Samples(quantization.CalibrationDataReader):
        def __init__(self, factor):
            self.rest = ({"x": (torch.rand(x.shape) * 2 - 1).numpy() * factor} for _ in range(16))

        def get_next(self):
            return next(self.rest, None)

    original = path.read_bytes()
    quantization.quantize_static(onnx.load_from_string(original), path, Samples(1))
    error = np.abs(onnxruntime.InferenceSession(path).run(None, {"x": x.numpy()})[0] - expected).max()
    quantization.quantize_static(onnx.load_from_string(original), path, Samples(255))
    return float(error)


def put(name, module):
    return lambda model: setattr(model, name, module)


def assign(name, **settings):
    return lambda model: [setattr(model.get_submodule(name), *setting) for setting in settings.items()]


def change(name, function):
    return lambda model: model.get_parameter(name).data.copy_(function(model.get_parameter(name).data.clone()))


def both(*mistakes):
    return lambda model: [mistake(model) for mistake in mistakes]


def swap_statistics(model):
    model.late.weight.data, model.late.running_var = model.late.running_var, model.late.weight.data


# The network, the cause, the modules that may be blamed, and the mistake.
CASES = {
    "faithful": (classifier, None, [], both()),
    "faithful-decoder": (decoder, None, [], both()),
    "faithful-sequence": (sequence, None, [], both()),
    "no-preprocessing": (classifier, "preprocessing", ["stem"], put("prepare", nn.Identity())),
    "other-mean": (classifier, "preprocessing", ["prepare"], put("prepare", Apply(lambda x: (x - 0.5) / 0.5))),
    "bgr": (classifier, "preprocessing", ["prepare"],
            put("prepare", Apply(lambda x: (x[:, [2, 1, 0]] - MEAN) / DEVIATION))),
    "bgr-by-flip": (classifier, "preprocessing", ["prepare"],
                    put("prepare", Apply(lambda x: (x.flip(1) - MEAN) / DEVIATION))),
    "bgr-in-weights": (classifier, "preprocessing", ["stem"], change("stem.weight", lambda w: w.flip(1))),
    "scaled-twice": (classifier, "preprocessing", ["prepare"],
                     put("prepare", Apply(lambda x: (x / 255 - MEAN) / DEVIATION))),
    "half-activations": (classifier, "precision", ["relu"],
                         put("relu", Apply(lambda x: F.relu6(x).bfloat16().float()))),
    "half-weights": (classifier, "precision", ["conv"], change("conv.weight", lambda w: w.half().float())),
    "slope": (classifier, "attribute", ["act"], assign("act", negative_slope=0.01)),
    "pool-size": (classifier, "attribute", ["mean"], put("mean", nn.AvgPool2d(1, 2))),
    "folded-epsilon": (classifier, "weights", ["stem"], assign("norm", eps=1e-5)),
    "other-activation": (classifier, "operator", ["act"], put("act", nn.ReLU())),
    "other-clip": (classifier, "operator", ["relu"], put("relu", nn.Hardswish())),
    "other-pooling": (classifier, "operator", ["mean"], put("mean", nn.MaxPool2d(2))),
    "no-activation": (classifier, "operator", ["square"], put("tanh", nn.Identity())),
    "no-softmax": (classifier, "operator", ["square"], put("soft", nn.Identity())),
    "extra-activation": (classifier, "operator", ["flat"], put("flat", Apply(lambda x: x.relu().flatten(1)))),
    "no-shortcut": (classifier, "operator", ["block", "join"], assign("block", function=lambda x, c: c(x))),
    "concat-sequence": (classifier, "operator", ["join"],
                        assign("join", function=lambda x, c, d: torch.cat([d(x), c(x)], 1))),
    "zeros-for-reflection": (classifier, "padding-value", ["pad", "conv"], put("pad", nn.ZeroPad2d(1))),
    "own-zeros-for-reflection": (classifier, "padding-value", ["conv"],
                                 both(put("pad", nn.Identity()), assign("conv", padding=(1, 1)))),
    "pad-on-one-side": (classifier, "padding-side", ["pad", "conv"], put("pad", nn.ReflectionPad2d((2, 0, 2, 0)))),
    "flipped-kernel": (classifier, "weights", ["conv"], change("conv.weight", lambda w: w.flip(2, 3))),
    "swapped-kernel": (classifier, "weights", ["conv"], change("conv.weight", lambda w: w.transpose(2, 3))),
    "transposed-dense": (classifier, "weights", ["square"], change("square.weight", lambda w: w.T)),
    "lost-bias": (classifier, "weights", ["conv"], assign("conv", bias=None)),
    "scrambled-dense": (classifier, "weights", ["hidden"], change("hidden.weight", lambda w: w.T.reshape(w.shape))),
    "swapped-statistics": (classifier, "weights", ["late"], swap_statistics),
    "flatten-last": (classifier, "axis-order", ["flat", "hidden"],
                     put("flat", Apply(lambda x: x.permute(0, 2, 3, 1).flatten(1)))),
    "two-mistakes": (classifier, "padding-amount", ["stem"],
                     both(assign("stem", padding=(2, 2)), assign("late", eps=0.1))),
    "deconvolution-side": (decoder, "padding-amount", ["up"], assign("up", padding=(0, 0), output_padding=(0, 0))),
    "deconvolution-kernel": (decoder, "weights", ["up"], change("up.weight", lambda w: w.flip(2, 3))),
    "align-corners": (decoder, "attribute", ["resize"], assign("resize", align_corners=True)),
    "nearest": (decoder, "attribute", ["resize"], assign("resize", mode="nearest")),
    "unflatten-order": (decoder, "axis-order", ["shape", "up"],
                        put("shape", Apply(lambda x: x.view(1, 4, 4, 3).permute(0, 3, 1, 2)))),
    "view-for-permute": (decoder, "axis-order", ["first", "conv"],
                         put("first", Apply(lambda x: x.reshape(1, 4, 16, 16)))),
    "wrong-permute": (decoder, "axis-order", ["first"], put("first", Apply(lambda x: x.permute(0, 3, 2, 1)))),
    "gate-sequence": (sequence, "weights", ["lstm"], change("lstm.parts.0.weight_ih_l0", lambda w: w.roll(6, 0))),
    "layer-norm-epsilon": (sequence, "attribute", ["norm"], assign("norm", eps=1e-5)),
    "attention-scale": (sequence, "weights", ["attention"], assign("attention", function=attend(1.5))),
    "gelu-approximation": (sequence, "operator", ["gelu"], assign("gelu", approximate="tanh")),
    "softmax-axis": (sequence, "attribute", ["soft"], assign("soft", dim=1)),
    "sequence-bias": (sequence, "weights", ["wide"], change("wide.bias", lambda b: b.flip(0))),
    "fixed-batch": (small, "baked-shape", ["flat"], put("flat", Apply(lambda x: x.reshape(int(x.shape[0]), -1)))),
    "half-squares": (loud, "overflow", ["norm"], put("norm", Apply(lambda x: normalized(x.half()).float()))),
    "calibrated-on-pixels": (small, "quantization", [], both()),
}


def write(folder, network, cause, modules, mistake):
    torch.manual_seed(0)
    a, shape = network()
    for module in a.modules():
        if isinstance(module, (nn.BatchNorm2d, nn.LayerNorm)):
            for values in (module.weight, module.bias, *module.buffers()):
                if values.is_floating_point():
                    values.data.uniform_(0.3, 1.2)
            module.bias.data -= 1
        elif isinstance(module, (nn.Conv2d, nn.Linear)):
            module.weight.data *= 2
    b = copy.deepcopy(a.eval())
    mistake(b)
    x = torch.rand(shape) * 2 - 1
    folder.mkdir(parents=True, exist_ok=True)
    for name, model in (("a", a), ("b", b.eval())):
        torch.onnx.export(model, x, folder / f"{name}.onnx", input_names=["x"], opset_version=17, dynamo=False,
                          do_constant_folding=name == "b",
                          dynamic_axes={"x": {0: "batch"}} if cause == "baked-shape" else None)
    np.save(folder / "input_0.npy", x.numpy())
    expected = a(x).detach().numpy()
    np.save(folder / "b_output_0.npy", expected)
    axiscope_dump.save(folder / "b_dump.npz", b, x)
    nodes = [node.name for node in onnx.load(folder / "b.onnx").graph.node
             if node.op_type != "Constant" and node.name.split("/")[1:2] in [[module] for module in modules]]
    # A repair may stay in few bits. `noise` is the error of a healthy conversion to those.
    noise = 0.0
    if cause == "overflow":
        noise = float(np.abs(expected).max() * np.finfo(np.float16).eps)
    elif cause == "quantization":
        noise = calibrate_on_pixels(folder / "b.onnx", x, expected)
        nodes = ["x_QuantizeLinear", "x_DequantizeLinear"]
    case = {"about": folder.name, "producer": f"torch {torch.__version__}", "a": "a.onnx", "b": "b.onnx",
            "inputs": [{"name": "x", "file": "input_0.npy"}], "equivalent": cause is None, "cause": cause,
            "first_wrong_in_b": nodes, "b_input": "input_0.npy", "outputs": [{"file": "b_output_0.npy"}],
            "rtol": 1e-4, "atol": 1e-5, "noise": noise}
    (folder / "case.json").write_text(json.dumps(case) + "\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case_name in sys.argv[2:] or CASES:
        write(Path(sys.argv[1]) / case_name, *CASES[case_name])
