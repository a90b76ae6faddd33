"""Writes tests/data/keras. NAME.npz holds the inputs and Keras' outputs for the model NAME.

usage: keras_test_data.py FOLDER
It needs tensorflow, keras and tf-keras, and TF_ENABLE_ONEDNN_OPTS=1 for a spectrogram with its channels first.
With an older Keras 3 it writes only releases-3.N.keras. The data has those of 3.3, 3.7, 3.9 and 3.12.
"""
import functools
import json
import shutil
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np
import tf_keras

from keras_cases import randomize, save_case

CASES = """
    activations-2.keras activations-3.keras attention-2.keras attention-3.keras forked-2.h5 forked-3.keras
    functions-2.h5 masked-attention-2.keras masked-attention-3.keras masked-merges-2.keras masked-merges-3.keras
    masked-nested-3.h5 masked-recurrent-2.keras masked-recurrent-3.keras merges-3.keras nested-2.h5 nested-3.keras
    normalizations-3.keras open-extents-3.keras operations-3.keras recurrent-2.keras recurrent-3.keras stacked-2.h5
    stacked-3.keras steps-2.keras windows-1d-2.keras windows-2d-3.keras windows-3d-3.keras
    augmentations-3.keras categories-2.keras categories-3.keras spectrograms-3.keras
    lora-3.h5 lora-3.keras mask-paths-2.h5 mask-paths-3.keras masked-steps-2.keras masked-steps-3.keras
    mixed-precision-2.keras mixed-precision-3.keras nested-inputs-2.keras nested-inputs-3.keras promotions-3.keras
    small-values-2.h5 small-values-3.keras stated-masks-2.keras stated-masks-3.keras stored-weights-2.h5
    stored-weights-3.h5 tensorflow-types-2.h5 resizing-3.keras rare-types-3.keras empty-batch-2.keras
    empty-batch-3.keras empty-steps-2.keras releases-3.keras open-reshapes-2.keras open-reshapes-3.keras
    bitwise-2.h5 bitwise-3.keras""".split()


def copy_deflated(source, target):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))


def pack(case, folder, name=None):
    stem, form = case.split(".")
    target = folder / (name or case)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        save_case(scratch, stem[:-2], int(stem[-1]), form)
        # One stays as Keras wrote it, so that its weights are read in place.
        copy = copy_deflated if form == "keras" and stem != "stacked-3" else shutil.copy
        copy(scratch / f"model.{form}", target)
        spec = json.loads((scratch / "case.json").read_text())
        files = {entry["name"]: entry["file"] for entry in spec["inputs"]}
        files.update({entry["file"][:-4]: entry["file"] for entry in spec["outputs"]})
        np.savez(f"{target}.npz", **{key: np.load(scratch / file) for key, file in files.items()})


def separate_weights(folder):
    """A configuration, and its weights in the newer form, the older one, and forms that Keras itself never writes."""
    def build(library):
        layers = library.layers
        return library.Sequential([library.Input((3,), name="x"), layers.Dense(4, "tanh"), layers.Dense(2)])
    model, twin = build(keras), build(tf_keras)
    randomize(model, np.random.default_rng(7))
    twin.set_weights(model.get_weights())
    (folder / "apart.json").write_text(model.to_json())
    model.save_weights(folder / "apart.weights.h5")
    model.save_weights(folder / "sharded.weights.json", max_shard_size=60 / 2 ** 30)
    twin.save_weights(str(folder / "listed.h5"))
    x = np.random.default_rng(7).normal(size=(2, 3)).astype("float32")
    np.savez(folder / "apart.json.npz", x=x, output_0=model(x))
    kernel = "layers/dense/vars/0"
    for kind in ("gzip", "linked", "external"):
        with h5py.File(folder / "apart.weights.h5") as old, h5py.File(folder / f"{kind}.h5", "w") as new:
            for path in ("layers/dense/vars/1", "layers/dense_1/vars/0", "layers/dense_1/vars/1"):
                new[path] = old[path][()]
            if kind == "gzip":
                new.create_dataset(kernel, data=old[kernel][()].astype(">f4"), compression="gzip")
            elif kind == "linked":
                new[kernel] = h5py.ExternalLink("apart.weights.h5", kernel)
            else:
                new.create_dataset(kernel, (3, 4), "f4", external=[("apart.json", 0, 48)])


def quantized(folder):
    """Each kind of layer that Keras quantizes, in each form that it stores."""
    kinds = keras.quantizers
    configs = [kinds.Int8QuantizationConfig(), kinds.Int8QuantizationConfig(activation_quantizer=None),
               kinds.Int4QuantizationConfig(block_size=None), kinds.Int4QuantizationConfig(block_size=4)]
    layers = keras.layers
    x = keras.Input((4,), dtype="int32", name="x")
    chains = [[layers.Embedding(5, 7), layers.Dense(5, "tanh"), layers.EinsumDense("abc,cde->abde", (None, 2, 3)),
               layers.EinsumDense("abde,dec->abc", (None, 3), bias_axes="c")] for _ in configs]
    outputs = [functools.reduce(lambda y, layer: layer(y), chain, x) for chain in chains]
    attentions = [layers.MultiHeadAttention(2, 3) for _ in range(2)]
    model = keras.Model(x, outputs + [layer(outputs[1], outputs[1]) for layer in attentions])
    randomize(model, np.random.default_rng(7))
    for config, chain in zip(configs, chains):
        for layer in chain:
            layer.quantize(config=config)
    for mode, layer in zip(["int8", "int4"], attentions):
        for part in (layer.query_dense, layer.key_dense, layer.value_dense, layer.output_dense):
            part.quantize(mode)
    words = np.random.default_rng(7).integers(0, 5, (2, 4)).astype("int32")
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch) / "model.keras")
        copy_deflated(Path(scratch) / "model.keras", folder / "quantized.keras")
    np.savez(folder / "quantized.keras.npz", x=words, **{f"output_{i}": y for i, y in enumerate(model(words))})


def with_text(folder):
    layers = tf_keras.layers
    x = tf_keras.Input((1,), dtype="string", name="x")
    known = {"vocabulary": ["a", "b"]}
    words = layers.TextVectorization(output_sequence_length=6, name="words", **known)(x)
    model = tf_keras.Model(x, [
        layers.Embedding(4, 3, name="embedded")(words), layers.Hashing(7, output_mode="one_hot", name="hashed")(x),
        layers.Dense(2, name="dense")(layers.StringLookup(output_mode="multi_hot", name="bag", **known)(x))])
    assert [tuple(y.shape)[1:] for y in model.outputs] == [(6, 3), (7,), (2,)]
    (folder / "text.json").write_text(model.to_json())


def with_python_code(folder):
    class Dense(keras.layers.Dense):
        """Not Keras' own, despite its name."""
    x = keras.Input((3,), name="x")
    doubled = keras.layers.Lambda(abs, output_shape=(3,), name="code")(x)
    outputs = [keras.layers.Dense(2, name="after")(doubled), Dense(2, name="custom")(x)]
    (folder / "code.json").write_text(keras.Model(x, outputs).to_json())


def main():
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    minor = int(keras.__version__.split(".")[1])
    if minor < 15:
        return pack("releases-3.keras", folder, f"releases-3.{minor}.keras")
    for case in CASES:
        pack(case, folder)
    separate_weights(folder)
    quantized(folder)
    with_text(folder)
    with_python_code(folder)


if __name__ == "__main__":
    main()
