"""Checks what the lessons say about real frameworks, and the numbers that lessons_test expects, in whichever of
PyTorch, TensorFlow and Chainer is installed.

usage: check_lessons.py resources/samples
"""
import importlib.util
import sys
from pathlib import Path

import numpy as np

FOLDER = Path(sys.argv[1])
FIVE, SIX, SEVEN, NEGATIVE, PIXELS, TRIANGLE, QUERIES, KEYS, VALUES, REALS = (
    np.load(FOLDER / f"{name}.npy")
    for name in ["five", "six", "seven", "negative", "pixels", "triangle", "queries", "keys", "values", "reals"])
CENTRE = np.float32([[0, 0, 0], [0, 1, 0], [0, 0, 0]])


def check_torch() -> None:
    import torch
    import torch.nn.functional as F
    five, six, seven, negative, centre = map(torch.from_numpy, [FIVE, SIX, SEVEN, NEGATIVE, CENTRE[None, None]])
    settings = [{}, {"padding": 1}, {"padding": 1, "stride": 2}, {"dilation": 2}, {"stride": 3}, {"stride": 2}]
    assert [F.conv2d(seven, centre, **each).shape[-1] for each in settings] == [5, 7, 4, 3, 2, 3]
    assert F.conv2d(six, centre, stride=2, padding=1)[0, 0, 0].tolist() == [1, 3, 5]
    assert F.conv2d(F.pad(six, (0, 1, 0, 1)), centre, stride=2)[0, 0, 0].tolist() == [8, 10, 12]
    assert F.max_pool2d(five, 2).max() == 19 and F.max_pool2d(five, 2, ceil_mode=True)[0, 0, 2, 2] == 25
    assert F.max_pool2d(five, 2, padding=1, ceil_mode=True).shape[-1] == 3
    assert (F.max_pool2d(negative, 3, 1, 1) != F.max_pool2d(F.pad(negative, (1, 1, 1, 1)), 3, 1)).sum() == 7

    planes = torch.from_numpy(PIXELS).permute(0, 3, 1, 2)
    assert planes.shape == (1, 3, 2, 4) and planes.flatten()[:6].tolist() == [100, 101, 102, 103, 110, 111]
    assert planes.reshape(1, 2, 4, 3)[0, 0, 0].tolist() == [100, 101, 102]
    assert F.unfold(torch.from_numpy(TRIANGLE), 3).shape == (1, 9, 196)
    check_attention()
    check_quantization()


def check_attention() -> None:
    import torch
    queries, keys, values = map(torch.from_numpy, [QUERIES, KEYS, VALUES])
    q = queries.unflatten(2, (2, -1)).transpose(1, 2)
    scores = q @ keys.mT
    mixed = torch.nn.functional.scaled_dot_product_attention(q, keys, values)
    result = mixed.transpose(1, 2).flatten(2)
    assert [each.shape for each in [q, scores, mixed, result]] == [(1, 2, 3, 4), (1, 2, 3, 5), (1, 2, 3, 4), (1, 3, 8)]
    assert scores[0, 0, 0].tolist() == [-2, 2, 0, -2, -1]
    assert f"{(scores / 2).softmax(-1)[0, 0, 0, 1]:.3f} {result[0, 0, 4]:.2f}" == "0.537 41.79"


def check_quantization() -> None:
    import torch
    reals = torch.from_numpy(REALS)
    fine, wide, shifted = (torch.quantize_per_tensor(reals, scale, zero, torch.qint8)
                           for scale, zero in [(0.01, 0), (0.02, 0), (0.01, -78)])
    assert fine.int_repr().tolist() == [-50, -20, 0, 0, 13, 33, 110, 127]
    assert np.allclose(fine.dequantize(), [-0.5, -0.2, 0, 0, 0.13, 0.33, 1.1, 1.27])
    assert np.allclose(wide.dequantize(), [-0.5, -0.2, 0, 0, 0.12, 0.34, 1.1, 2])
    assert shifted.int_repr().tolist() == [-128, -98, -78, -78, -65, -45, 32, 122]
    beyond = torch.tensor([-9.0, 9.0])
    assert np.allclose(torch.quantize_per_tensor(beyond, 0.01, -78, torch.qint8).dequantize(), [-0.5, 2.05])
    assert np.isclose(torch.quantize_per_tensor(beyond, 0.02, 0, torch.qint8).dequantize()[1], 2.54)
    weights = torch.tensor([[12.7, -8, 5, 3.1], [0.127, -0.04, 0.03, -0.012]])
    coarse = torch.quantize_per_tensor(weights, 0.1, 0, torch.qint8)
    assert coarse.int_repr().tolist() == [[127, -80, 50, 31], [1, 0, 0, 0]]
    by_row = torch.quantize_per_channel(weights, torch.tensor([0.1, 0.001]), torch.tensor([0, 0]), 0, torch.qint8)
    assert by_row.int_repr().tolist() == [[127, -80, 50, 31], [127, -40, 30, -12]]


def check_tensorflow() -> None:
    import tensorflow as tf
    for image, first in [(SIX, [8, 10, 12]), (SEVEN, [1, 3, 5, 7])]:
        same = tf.nn.conv2d(image[0, ..., None], CENTRE[..., None, None], 2, "SAME")
        assert same[0, 0, :, 0].numpy().tolist() == first


def check_chainer() -> None:
    import chainer.functions as F
    covered = F.max_pooling_2d(FIVE, 2, pad=1).array[0, 0]
    assert covered.shape == (4, 4) and np.isneginf(covered[3]).all() and np.isneginf(covered[:, 3]).all()


for name, check in [("torch", check_torch), ("tensorflow", check_tensorflow), ("chainer", check_chainer)]:
    if importlib.util.find_spec(name):
        check()
        print(name, "agrees")
