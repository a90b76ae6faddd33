"""Times the comparison of Keras' ResNet-50 at 224×224 with its optimized form, as it is and with faults planted in it.

It needs keras and tensorflow, and the targets axiscope and benchmarks.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
ROWS = {"b": "None", "padding": "The first padding", "three": "That, a late kernel transposed and a shortcut dropped"}


def axiscope(*words):
    return subprocess.run([BUILD / "axiscope", *words], stdout=subprocess.PIPE, text=True).stdout


def write_models(folder):
    sys.path.insert(0, str(Path(__file__).parents[1] / "peers"))
    import keras
    import numpy as np
    from keras_applications import randomise

    def export(model, name, passes="default"):
        model.save(folder / "model.keras")
        axiscope("export", folder / "model.keras", "--bind", "batch=1", "--passes", passes, "--target", "onnx",
                 "-o", folder / f"{name}.onnx")

    def without_shortcut(layer, *arguments, **keywords):
        return arguments[0][1] if layer.name == "conv3_block2_add" else layer(*arguments, **keywords)

    keras.utils.set_random_seed(1)
    model = keras.applications.ResNet50(weights=None, classifier_activation=None)
    small = keras.applications.ResNet50(weights=None, classifier_activation=None, input_shape=(64, 64, 3))
    randomise(small, 64, np.random.default_rng(1))
    model.set_weights(small.get_weights())
    export(model, "a", "none")
    export(model, "b")
    model.get_layer("conv1_pad").padding = ((2, 4), (2, 4))
    export(model, "padding")
    kernel = model.get_layer("conv5_block1_2_conv").kernel
    kernel.assign(kernel.numpy().transpose(1, 0, 2, 3))
    export(keras.models.clone_model(model, clone_function=lambda layer: layer, call_function=without_shortcut), "three")


def time_models(folder):
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print("| Faults in B | Running both | Comparing | Ratio | Memory | Found |\n|-|-|-|-|-|-|")
    for name, faults in ROWS.items():
        pair = [folder / "a.onnx", folder / f"{name}.onnx"]
        found = [one["cause"] + ("" if one["confirmed"] else " (a guess)")
                 for one in json.loads(axiscope("diff", *pair, "--json"))["differences"]]
        figures = subprocess.check_output([BUILD / "tests/time_comparison", *pair])
        running, comparing, _, memory = map(float, figures.split())
        print(f"| {faults} | {running:,.0f} ms | {comparing:,.0f} ms | {comparing / running:.1f}× | {memory:,.0f} MB | "
              f"{', '.join(found) or 'Nothing'} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_models(Path(scratch))
        time_models(Path(scratch))
