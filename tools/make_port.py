"""Writes the sample conversion: a small Keras network, and its port to PyTorch with the two mistakes that people make
most. Each half needs its own framework, and both draw the same seeded weights.

usage: make_port.py resources/samples/original.keras    (needs keras)
       make_port.py resources/samples/port.onnx         (needs torch and onnx)
"""
import sys
from collections import OrderedDict

import numpy as np

SIDE = 16
# In Keras' layouts, in the sequence of the layers.
SHAPES = [(3, 3, 3, 4), (4,), (3, 3, 4, 8), (8,), (128, 10), (10,)]
RANDOM = np.random.default_rng(3)
WEIGHTS = [RANDOM.normal(0, 0.3, shape).astype(np.float32) for shape in SHAPES]


def write_original(path: str) -> None:
    import keras

    model = keras.Sequential([
        keras.Input((SIDE, SIDE, 3), batch_size=1, name="image"),
        keras.layers.Conv2D(4, 3, padding="same", activation="relu", name="stem"),
        keras.layers.Conv2D(8, 3, strides=2, padding="same", activation="relu", name="down"),
        keras.layers.MaxPooling2D(name="pool"),
        keras.layers.Flatten(name="flatten"),
        keras.layers.Dense(10, name="classes")], name="original")
    model.set_weights(WEIGHTS)
    model.save(path)


def write_port(path: str) -> None:
    import torch
    from torch import nn

    # With a stride of 2, "same" is not a padding of 1; and Keras flattens with the channels last.
    model = nn.Sequential(OrderedDict(
        stem=nn.Conv2d(3, 4, 3, padding=1), stem_relu=nn.ReLU(),
        down=nn.Conv2d(4, 8, 3, stride=2, padding=1), down_relu=nn.ReLU(),
        pool=nn.MaxPool2d(2), flatten=nn.Flatten(), classes=nn.Linear(128, 10)))
    for parameter, weight in zip(model.parameters(), WEIGHTS):
        parameter.data = torch.tensor(weight.transpose(3, 2, 0, 1) if weight.ndim == 4 else weight.T)
    torch.onnx.export(model.eval(), (torch.zeros(1, 3, SIDE, SIDE),), path, input_names=["image"],
                      output_names=["classes"], opset_version=17, dynamo=False)


if __name__ == "__main__":
    (write_original if sys.argv[1].endswith(".keras") else write_port)(sys.argv[1])
