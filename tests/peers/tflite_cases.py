"""Writes TensorFlow Lite models with the answers that its interpreter gives.

    python tflite_cases.py suite tests/data/tflite     the test suite's files: a NAME.npz beside each model
    python tflite_cases.py operators FOLDER            a case for each operator, as the corpus has them
    python tflite_cases.py networks FOLDER [NAME...]   Keras networks, in each kind of quantization
    python tflite_cases.py files FOLDER MODELS         a case for each .tflite file in the folder MODELS

The interpreter's kernels round in different ways. So a case allows twice the largest gap between them, and a quantized
one at least one step.
"""
import contextlib
import io
import json
import multiprocessing
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

import tensorflow_operators
import tflite_operators
from tflite_files import KERNELS, run

random = np.random.default_rng(3)
MODES = ["float32", "float16", "dynamic-range", "int8", "uint8", "16x8"]


def answers(content, feeds):
    """From each set of kernels that can run the model."""
    found = {}
    for kernels in KERNELS:
        with contextlib.suppress(RuntimeError, ValueError):
            found[kernels] = run(content, feeds, kernels)
    return found


def step_of(content):
    """The coarsest step of an output, or of what is dequantized to give it."""
    interpreter = tf.lite.Interpreter(model_content=content)
    scales = {tensor["index"]: tensor["quantization"][0] for tensor in interpreter.get_tensor_details()}
    sources = {op["outputs"][0]: op["inputs"][0] for op in interpreter._get_ops_details()
               if op["op_name"] == "DEQUANTIZE"}
    return max(1.0 if scales[y["index"]] else scales.get(sources.get(y["index"]), 0)
               for y in interpreter.get_output_details())


def write_case(case, content, feeds, is_quantized=False):
    found = answers(content, feeds)
    if not found:
        return print(f"{case.name}: the interpreter can't run it")
    outputs = found.get("optimized") or next(iter(found.values()))
    largest = max(float(np.abs(y[np.isfinite(y)]).max(initial=0)) for y in map(np.float64, outputs.values()))
    gap = max(float(np.nan_to_num(np.abs(np.float64(other[name]) - y), posinf=0).max(initial=0))
              for other in found.values() for name, y in outputs.items())
    spec = {"model": "model.tflite", "rtol": 1e-3, "atol": max(2e-5 * max(largest, 1), 2 * gap), "gap": gap}
    if is_quantized:
        spec.update(step=step_of(content), atol=max(spec["atol"], 1.02 * step_of(content)))
    case.mkdir(parents=True, exist_ok=True)
    (case / "model.tflite").write_bytes(content)
    for side, arrays in {"input": feeds, "output": outputs}.items():
        spec[side + "s"] = [{"name": name, "file": f"{side}_{i}.npy"} for i, name in enumerate(arrays)]
        for i, array in enumerate(arrays.values()):
            np.save(case / f"{side}_{i}.npy", array)
    (case / "case.json").write_text(json.dumps(spec))


def convert(converter, mode="float32", samples=()):
    if mode != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if mode == "float16":
        converter.target_spec.supported_types = [tf.float16]
    if mode in ("int8", "uint8", "16x8"):
        converter.representative_dataset = lambda: iter(samples)
    if mode == "uint8":
        converter.inference_output_type = tf.uint8
    if mode == "16x8":
        converter.target_spec.supported_ops = [
            tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8, tf.lite.OpsSet.TFLITE_BUILTINS]
    with contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def convert_operators(cases, mode="float32"):
    """One model of all the cases, each in a scope of its name, and its inputs."""
    v1 = tf.compat.v1
    feeds, inputs, outputs = {}, [], []
    with tf.Graph().as_default() as graph, v1.Session() as session:
        for case, function, arguments in cases:
            with graph.name_scope(case):
                arrays = [tensorflow_operators.weights(*x) * 2 if isinstance(x, tuple) else x for x in arguments]
                placeholders = [v1.placeholder(array.dtype, array.shape, "x") for array in arrays]
                feeds.update((x.op.name, array) for x, array in zip(placeholders, arrays))
                inputs += placeholders
                outputs += [tf.identity(y, "y") for y in tf.nest.flatten(function(*placeholders))]
        return convert(v1.lite.TFLiteConverter.from_session(session, inputs, outputs), mode, [[*feeds.values()]]), feeds


def write_operators(folder):
    """Some of these are expected to fail: those with infinities, and with ties among the scores of boxes."""
    def write(name, case, mode):
        write_case(folder / name, *convert_operators([case], mode), mode == "int8")

    for family in tensorflow_operators.FAMILIES:
        for case in family():
            for mode in ("float32", "int8"):
                name = f"{family.__name__}-{case[0]}-{mode}"
                if (folder / name).exists():
                    continue
                # The converter aborts on some.
                child = multiprocessing.get_context("fork").Process(target=write, args=(name, case, mode))
                child.start()
                child.join(30)
                child.kill()
                if child.exitcode != 0:
                    print(f"{name}: the converter refuses it")
                    break


class Counter(tf.Module):
    """Its variable is read, changed and read again."""

    def __init__(self):
        self.total = tf.Variable([1.0, 2.0, 3.0])

    @tf.function(input_signature=[tf.TensorSpec([3])])
    def add(self, x):
        before = self.total * 2
        self.total.assign_add(x)
        return before + self.total


def made_up_inputs(content):
    def values(shape, dtype):
        return random.uniform(0, 1, shape) if np.issubdtype(dtype, np.floating) else random.integers(0, 50, shape)
    return {x["name"]: values(x["shape"], x["dtype"]).astype(x["dtype"])
            for x in tf.lite.Interpreter(model_content=content).get_input_details()}


def write_suite(folder):
    def record(name, content, feeds, stand_in=None):
        # Only XNNPACK knows MediaPipe's operator.
        outputs = run(stand_in.bytes() if stand_in else content, feeds,
                      "xnnpack" if name == "mediapipe" else "optimized")
        (folder / f"{name}.tflite").write_bytes(content)
        np.savez_compressed(folder / f"{name}.npz", **{**feeds, **outputs})

    def convertible(cases):
        # The kernels disagree on infinities.
        for case in filter(lambda case: case[0] != "no-nan", cases):
            with contextlib.suppress(Exception):
                run(*convert_operators([case]))
                yield case

    for make in tflite_operators.GRAPHS:
        graph = make()
        record(make.__name__, graph.bytes(), graph.feeds, graph.stand_in)
    for make in tflite_operators.WITHOUT_ANSWERS:
        (folder / f"{make.__name__}.tflite").write_bytes(make().bytes())
    counter = Counter()
    content = convert(tf.lite.TFLiteConverter.from_concrete_functions([counter.add.get_concrete_function()], counter))
    record("variables", content, made_up_inputs(content))
    for family in tensorflow_operators.FAMILIES:
        if family.__name__ in ("windows", "layers", "arithmetic", "movement", "control"):
            record(family.__name__, *convert_operators(convertible(family())))


def keyword_spotter():
    layers = keras.layers
    samples = keras.Input((2000,), batch_size=1)
    x = layers.Lambda(lambda x: tf.math.log(tf.abs(tf.signal.stft(x, 120, 64)) + 1e-3)[..., None])(samples)
    x = layers.SeparableConv2D(48, 3, strides=2, padding="same", activation="relu")(layers.Conv2D(24, (5, 3))(x))
    return keras.Model(samples, layers.Dense(32)(layers.GlobalAveragePooling2D()(layers.AveragePooling2D(2)(x))))


def text_model(library, *middle):
    layers = library.layers
    embedding = layers.Embedding(50, 32, embeddings_initializer=library.initializers.RandomNormal(0, 1))
    return library.Sequential([library.Input((40,), batch_size=1, dtype="int32"), embedding, *middle, layers.Dense(40)])


def transformer():
    layers = keras.layers
    tokens = keras.Input((16,), batch_size=1, dtype="int32")
    x = layers.Embedding(50, 48)(tokens)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 12)(x, x, use_causal_mask=True))
    return keras.Model(tokens, layers.Dense(50)(layers.Dense(64, "gelu")(x)))


def application(name, size=64, **options):
    def make():
        model = getattr(keras.applications, name)(weights=None, input_shape=(size, size, 3), include_top=False,
                                                  pooling="avg", **options)
        # With the statistics that a network starts with, its signal would die out.
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.0
        model(random.uniform(0, 1, (8, size, size, 3)).astype("float32"), training=True)
        return model
    return make


NETWORKS = {
    "keywords": keyword_spotter,
    "transformer": transformer,
    "text-conv": lambda: text_model(keras, keras.layers.Conv1D(32, 3, padding="causal", dilation_rate=2),
                                    keras.layers.MaxPooling1D(), keras.layers.GlobalMaxPooling1D()),
    "fused-lstm": lambda: text_model(tf_keras, tf_keras.layers.LSTM(32, return_sequences=True)),
    "both-ways": lambda: text_model(tf_keras, tf_keras.layers.Bidirectional(tf_keras.layers.LSTM(32))),
    "gru": lambda: text_model(tf_keras, tf_keras.layers.GRU(32, return_sequences=True)),
    "MobileNet": application("MobileNet", alpha=0.25),
    "MobileNetV2": application("MobileNetV2", alpha=0.35),
    "MobileNetV3Small": application("MobileNetV3Small", include_preprocessing=False),
    "EfficientNetV2B0": application("EfficientNetV2B0", include_preprocessing=False),
    "DenseNet121": application("DenseNet121"),
    "ResNet50V2": application("ResNet50V2"),
    "InceptionV3": application("InceptionV3", 96),
    "NASNetMobile": application("NASNetMobile"),
    "ConvNeXtTiny": application("ConvNeXtTiny", 32),
}


def write_networks(folder, *names):
    for name in names or NETWORKS:
        model = NETWORKS[name]()
        samples = []
        # Calibrating a loop crashes the converter.
        for mode in MODES[:3] if name == "gru" else MODES:
            try:
                content = convert(tf.lite.TFLiteConverter.from_keras_model(model), mode, samples)
            except Exception:
                print(f"{name}: the converter refuses it in {mode}")
                continue
            samples = samples or [[*made_up_inputs(content).values()] for _ in range(4)]
            write_case(folder / f"{name}-{mode}", content, made_up_inputs(content), mode not in MODES[:2])


def write_files(folder, models):
    for path in sorted(Path(models).glob("*.tflite")):
        content = path.read_bytes()
        write_case(folder / path.stem, content, made_up_inputs(content), step_of(content) > 0)


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    commands = {"suite": write_suite, "operators": write_operators, "networks": write_networks, "files": write_files}
    commands[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
