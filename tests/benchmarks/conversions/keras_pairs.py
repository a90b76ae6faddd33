"""Writes pairs from Keras' networks: a .keras file beside a SavedModel, an .h5 file, a float16 or an int8 copy,
healthy or with a fault in one layer's arguments. It needs keras and tensorflow.
"""
import contextlib
import io
import logging
import shutil
import warnings
from collections import namedtuple

import keras
import numpy as np
import tensorflow as tf
from keras import applications, layers
from pairs import (HARM, Probe, Unfit, error_of, faulty_label, first_that_fits, healthy_label, require_harm, write_all,
                   write_case)
from tensorflow.core.protobuf import saved_model_pb2

VOCABULARY = 120


def first_blocks(application, last, side=32, **settings):
    def make():
        whole = application(weights=None, include_top=False, input_shape=(side, side, 3), **settings)
        return keras.Model(whole.input, layers.Dense(10)(layers.GlobalAveragePooling2D()(whole.get_layer(last).output)))
    return make


def lstm():
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(VOCABULARY, 16, mask_zero=True)(ids)
    x = layers.LSTM(16)(layers.LSTM(16, return_sequences=True)(x))
    return keras.Model(ids, layers.Dense(10)(layers.Dense(16, "relu")(x)))


def convolutional_gru():
    x = signal = keras.Input((None, 8))
    for rate in (1, 2):
        x = layers.Conv1D(16, 3, padding="causal", dilation_rate=rate, activation="relu")(x)
    return keras.Model(signal, layers.Dense(10)(layers.GRU(16)(layers.AveragePooling1D(2)(x))))


def encoder():
    ids = keras.Input((None,), dtype="int32")
    x = layers.Embedding(VOCABULARY, 32)(ids)
    for _ in range(2):
        x = layers.LayerNormalization(epsilon=1e-6)(x + layers.MultiHeadAttention(4, 8)(x, x, use_causal_mask=True))
        x = layers.LayerNormalization(epsilon=1e-6)(x + layers.Dense(32)(layers.Dense(48, "gelu")(x)))
    return keras.Model(ids, layers.Dense(10)(x))


def unet():
    image = keras.Input((32, 32, 3))
    top = layers.Conv2D(8, 3, padding="same", activation="relu")(image)
    x = layers.Conv2D(16, 3, padding="same", activation="relu")(layers.MaxPooling2D()(top))
    x = layers.Conv2DTranspose(8, 2, 2)(layers.Conv2D(16, 3, 2, "same", activation="relu")(x))
    x = layers.Concatenate()([top, layers.UpSampling2D(interpolation="bilinear")(x)])
    return keras.Model(image, layers.Conv2D(4, 1)(layers.Conv2D(8, 3, padding="same", activation="relu")(x)))


ARCHITECTURES = {
    "mobilenet_v1": first_blocks(applications.MobileNet, "conv_pw_4_relu", alpha=0.25),
    "lstm": lstm,
    "efficientnet_b0": first_blocks(applications.EfficientNetB0, "block2b_add"),
    "encoder": encoder,
    "unet": unet,
    "convolutional_gru": convolutional_gru,
    "xception": first_blocks(applications.Xception, "add", 71),
}


def draw(model, batch):
    shape = [batch, *(extent or 6 * batch + 1 for extent in model.input.shape[1:])]
    if model.input.dtype == "int32":
        return np.random.randint(0, VOCABULARY, shape, "int32")
    takes_pixels = any(isinstance(layer, layers.Rescaling) for layer in model.layers)
    return (np.random.uniform(0, 255, shape) if takes_pixels else np.random.normal(0, 1, shape)).astype("float32")


def build(name):
    """Fresh networks have equal biases and lose their signal, so those are drawn anew and the statistics fitted."""
    keras.backend.clear_session()
    keras.utils.set_random_seed(1)
    model = ARCHITECTURES[name]()
    for weight in model.trainable_weights:
        spread = {"bias": 0.1, "beta": 0.1, "embeddings": 0.3}.get(weight.name)
        if spread or weight.name == "gamma":
            weight.assign(np.random.normal(0, spread, weight.shape)
                          if spread else np.random.uniform(0.6, 1.2, weight.shape))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(draw(model, 16), training=True)
    return model


# `changes(config)` gives a layer's wrong arguments, or nothing where they don't apply. `load` spoils its weights.
Fault = namedtuple("Fault", "causes kinds changes load", defaults=[lambda weights: weights])


def swap_blocks(count):
    """Another framework's order of gates."""
    def load(weights):
        blocks = [np.split(weight, count, -1) for weight in weights]
        return [np.concatenate([second, first, *rest], -1) for first, second, *rest in blocks]
    return load


def setting(key, right, wrong):
    return lambda config: {key: wrong} if config.get(key) == right else None


CONVOLUTIONS = (layers.Conv1D, layers.Conv2D, layers.DepthwiseConv2D, layers.SeparableConv2D)
FAULTS = {
    "even_padding": Fault(["padding-side"], layers.ZeroPadding2D,
                          setting("padding", ((0, 1), (0, 1)), ((1, 0), (1, 0)))),
    "not_causal": Fault(["padding-side"], layers.Conv1D, setting("padding", "causal", "same")),
    "dilated": Fault(["dilation"], CONVOLUTIONS, lambda config: {"dilation_rate": 2}
                     if (config["kernel_size"], config["strides"], config["padding"]) == ((3, 3), (1, 1), "same")
                     else None),
    "batch_norm_epsilon": Fault(["attribute", "weights"], layers.BatchNormalization, setting("epsilon", 1e-3, 1e-5)),
    "layer_norm_epsilon": Fault(["attribute", "weights"], layers.LayerNormalization, setting("epsilon", 1e-6, 1e-3)),
    "relu_for_relu6": Fault(["operator", "attribute"], layers.ReLU, setting("max_value", 6, None)),
    "other_activation": Fault(["operator"], (layers.Activation, layers.Dense, *CONVOLUTIONS), lambda config:
                              {"activation": "elu"} if config["activation"] in ("relu", "gelu", "silu") else None),
    "hard_gates": Fault(["attribute", "operator"], layers.RNN,
                        setting("recurrent_activation", "sigmoid", "hard_sigmoid")),
    "nearest": Fault(["attribute"], layers.UpSampling2D, setting("interpolation", "bilinear", "nearest")),
    "pixel_scale": Fault(["preprocessing"], layers.Rescaling, setting("scale", 1 / 255, 1 / 127.5)),
    "lstm_gates": Fault(["weights"], layers.LSTM, lambda _: {}, swap_blocks(4)),
    "gru_gates": Fault(["weights"], layers.GRU, lambda _: {}, swap_blocks(3)),
    "flipped_kernel": Fault(["weights"], CONVOLUTIONS, lambda _: {}, lambda weights: [weights[0][::-1], *weights[1:]]),
    "lost_bias": Fault(["weights"], layers.Dense, lambda _: {}, lambda weights: [weights[0], 0 * weights[1]]),
}
ROUTES = {"savedmodel": ("saved_model", "float32"), "h5": ("b.h5", "float32"), "keras": ("b.keras", "float32"),
          "float16": ("b.keras", "float16"), "int8": ("b.keras", "int8")}


def rebuilt(model, route, faulty=None, fault=None):
    def clone(layer):
        config = layer.get_config()
        config.update(fault.changes(config) if layer is faulty else {})
        config.update({"dtype": "mixed_float16"} if route == "float16" and isinstance(layer, layers.Layer) else {})
        return type(layer).from_config(config)

    copy = keras.models.clone_model(model, clone_function=clone)
    copy.set_weights(model.get_weights())
    if faulty:
        copy.get_layer(faulty.name).set_weights(fault.load(faulty.get_weights()))
    return copy


def save(model, route, path):
    """Returns a function that runs what was saved."""
    if route == "savedmodel":
        with contextlib.redirect_stdout(io.StringIO()):
            model.export(str(path), verbose=False)
        loaded = tf.saved_model.load(path)
        return lambda inputs: [loaded.serve(*inputs.values()).numpy()]
    if route == "int8":
        model.quantize("int8")
    model.save(path)
    try:
        loaded = keras.saving.load_model(path)
    except (ValueError, TypeError) as error:
        raise Unfit("Keras can't load its own file") from error
    return lambda inputs: [loaded(*inputs.values()).numpy()]


def nodes_of(layer, model, route, path):
    """TensorFlow names a layer's nodes MODEL_1/LAYER_1/...."""
    if route != "savedmodel":
        return [layer.name]
    saved = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
    return {node.name for function in saved.meta_graphs[0].graph_def.library.function for node in function.node_def
            if node.name.startswith(f"{model.name}_1/{layer.name}_1/")}


def write_pairs(_, name, index, folder, random, log):
    model = build(name)
    batches = [draw(model, 2), draw(model, 3)]
    probes = [Probe({"input": batch}, [model(batch).numpy()]) for batch in batches]

    def write(fault_name, route):
        (file, precision), fault, layer = ROUTES[route], FAULTS.get(fault_name), None
        if fault:
            fitting = [layer for layer in model.layers
                       if isinstance(layer, fault.kinds) and fault.changes(layer.get_config()) is not None]
            if not fitting:
                raise Unfit("no such module")
            layer = random.choice(fitting)
            port = rebuilt(model, "keras", layer, fault)
            require_harm(error_of(lambda inputs: [port(*inputs.values()).numpy()], probes), HARM[precision])
        pair = folder / f"{name}-{fault_name}-{route}"
        pair.mkdir()
        try:
            b = rebuilt(model, route, layer, fault)
            error = error_of(save(b, route, pair / file), probes)
            label = (faulty_label(error, precision, fault.causes, nodes_of(layer, b, route, pair / file)) if fault
                     else healthy_label(error, precision))
        except Unfit:
            shutil.rmtree(pair)
            raise
        model.save(pair / "a.keras")
        write_case(pair, probes, a="a.keras", b=file, architecture=name, fault=fault_name, route=route, **label)
        return fault_name

    for routes in [["savedmodel"], ["h5", "keras"], ["int8", "float16"] if index % 2 else ["float16", "int8"]]:
        first_that_fits([(route,) for route in routes], lambda route: write("healthy", route), log)
    faults = random.sample(list(FAULTS), len(FAULTS))
    for route in ["savedmodel", "keras", "float16"]:
        if planted := first_that_fits([(fault, route) for fault in faults], write, log):
            faults.remove(planted)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    write_all(__doc__, [("keras", name) for name in ARCHITECTURES], write_pairs)
