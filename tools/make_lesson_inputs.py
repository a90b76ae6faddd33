"""Writes the lessons' small inputs, whose values tell where they stand. It needs numpy.

usage: make_lesson_inputs.py resources/samples
"""
import sys
from pathlib import Path

import numpy as np


def counting(side: int) -> np.ndarray:
    return np.arange(1, side * side + 1).reshape(1, 1, side, side)


def main(folder: Path) -> None:
    negative = -counting(4)
    negative[0, 0, 1, 1] = 6
    row, column, channel = np.mgrid[:2, :4, :3]
    token, feature = np.mgrid[:3, :8]
    head, key, size = np.mgrid[:2, :5, :4]
    inputs = {"five": counting(5), "six": counting(6), "seven": counting(7), "negative": negative,
              "pixels": (100 * (channel + 1) + 10 * row + column)[None],
              "queries": ((token * 3 + feature * 5) % 7 // 2 - 1)[None],
              "keys": np.where((key + head) % 5 == size, 2, (key + head) % 5 // 4)[None],
              "values": (10 * (key + 1) + size + 4 * head)[None],
              "reals": np.array([-0.5, -0.204, 0, 0.004, 0.127, 0.333, 1.1, 2])}
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values.astype(np.float32))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
