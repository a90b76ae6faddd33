"""Checks, with real Chainer, that the exporter refuses a forward pass whose values leave the graph, and no other."""
import copy
import sys
import tempfile
from pathlib import Path

import chainer
import chainer.functions as F
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "resources/exporters"))
import axiscope_chainer  # noqa: E402

TABLE = np.arange(4, dtype=np.float32)
kept = []


def without_graph(x):
    with chainer.no_backprop_mode():
        return F.tanh(x)


def unchained(x):
    h = F.tanh(x)
    h.unchain_backward()
    return h


def assigned(x):
    buffer = np.zeros(x.shape, x.dtype)
    buffer[...] = x.array
    return buffer


def looked_up(x):
    ids = F.argmax(x, 1).array
    return TABLE[ids].reshape(ids.shape[0], 1)


def zeros_beside(x):
    return chainer.backend.get_array_module(x.array).zeros((len(x.data), x.array.shape[1]), x.array.dtype)


def segnet(x):
    pooled, indexes = F.max_pooling_2d(x[None, None], 2, return_indices=True)
    return F.upsampling_2d(pooled, indexes, 2, outsize=x.shape)


REFUSED = """
F.where(x.array > 0, x, -x)
F.where(F.cast(x, bool), x, -x)
x * (F.tanh(x).data > 0).astype(np.float32)
x - x.array.mean()
x / float(np.abs(x.array).max())
x * x.array[0, 0]
x * F.sum(x).item()
x * F.sum(x).array
x + x.array
x + np.asarray(x.array)
x + np.array(x.array) * 2
x + np.concatenate([x.array[:1], x.array[1:]])
x + copy.deepcopy(x.array)
x + F.relu(x.array)
x + chainer.Variable(x.array)
x + chainer.Variable(F.relu(x.array).array.T.T)
x + TABLE[F.argmax(x, 1).array][:, None]
x + assigned(x)
x + looked_up(x)
x + (kept.append(F.argmax(x, 1).array) or TABLE[kept[-1]][:, None])
x + without_graph(x)
x + unchained(x)
x[:, int(F.argmax(x).array) % 3]
F.permutate(x, F.cast(F.argmax(x[:, :1], 1), np.int32) + np.arange(2, dtype=np.int32))
F.relu(x) if x.array.sum() > 0 else F.tanh(x)
""".strip().splitlines()

ACCEPTED = """
x + zeros_beside(x)
x + np.ones_like(x.array) + x.xp.zeros(x.array.shape, x.dtype)
F.reshape(x, (x.data.shape[0], -1))
x + without_graph(chainer.Variable(np.ones((2, 3), np.float32)))
x * chainer.Variable(TABLE[:3]).array.max()
x * chainer.Parameter(TABLE[:3]).array.max()
F.relu(f"{x.array} {x} {x.array!r}" and x)
segnet(x)
chainer.links.BatchNormalization(3)(chainer.links.LSTM(3, 3)(chainer.links.Linear(None, 3)(x)))
""".strip().splitlines()


def outcome(case, path, **options):
    x = chainer.Variable(np.array([[1, -2, 3], [-4, 5, 6]], np.float32))
    y = eval(compile(case, "the case", "eval"), {**globals(), "x": x, "copy": copy})
    assert np.isfinite(y.array).all() and np.array(y.data).size  # Results may be read once the pass is over.
    try:
        axiscope_chainer.save(path, {"x": x}, {"y": y}, **options)
    except ValueError as error:
        return "refused" if "'x' leave Chainer's graph" in str(error) and not path.exists() else str(error)
    path.unlink()
    return "saved"


def main():
    with tempfile.TemporaryDirectory() as folder:
        trials = [(case, "refused", {}) for case in REFUSED] + [(case, "saved", {}) for case in ACCEPTED]
        trials += [(case, "saved", {"allow_constants": True}) for case in REFUSED]
        wrong = [f"{case}: {got}" for case, wanted, options in trials
                 if (got := outcome(case, Path(folder) / "trace", **options)) != wanted]
    print("\n".join([*wrong, f"{len(trials) - len(wrong)} of {len(trials)} are right."]))
    sys.exit(bool(wrong))


main()
