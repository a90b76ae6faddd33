"""Runs an ONNX model on a pair's probes."""
import math

import numpy as np
import onnxruntime as ort
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as status
from pairs import error_of

ort.set_default_logger_severity(4)


def load(model, level):
    options = ort.SessionOptions()
    options.graph_optimization_level, options.intra_op_num_threads, options.log_severity_level = level, 1, 4
    return ort.InferenceSession(model.SerializeToString(), options)


def onnx_error(model, probes, in_float16=False):
    """Raises if the model doesn't load. onnxruntime computes float16 in float32, so overflows need ONNX's runtime."""
    try:
        session = load(model, ort.GraphOptimizationLevel.ORT_DISABLE_ALL)
    except status.Fail:
        # A cast from float16 to float16 only loads if it is optimized away.
        session = load(model, ort.GraphOptimizationLevel.ORT_ENABLE_BASIC)
    names = [declared.name for declared in session.get_inputs()]
    runtime = ReferenceEvaluator(model) if in_float16 else session

    def run(inputs):
        named = inputs if set(names) <= inputs.keys() else dict(zip(names, inputs.values()))
        with np.errstate(all="ignore"):
            return runtime.run(None, {name: named[name] for name in names})

    try:
        return error_of(run, probes)
    except (status.Fail, status.InvalidArgument, status.RuntimeException):
        return math.inf
