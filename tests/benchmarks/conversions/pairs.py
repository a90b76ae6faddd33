"""The folder of a pair, which the scripts for PyTorch and Keras write and score.py reads.

Its case.json names the models `a` and `b`, and says whether they are `equivalent`. A faulty pair also has the `cause`,
`other_causes` that the manual's table allows as well, the nodes `first_wrong_in_b`, and the `error` of B's outputs. A
probe is a set of inputs with the framework's outputs for A. Probes label pairs and check repairs; `diff` sees none.
"""
import argparse
import json
import math
import random
import shutil
from collections import namedtuple
from pathlib import Path

import numpy as np

Probe = namedtuple("Probe", "inputs outputs")

# The error up to which a conversion of each precision is healthy.
NOISE = {"float32": 2e-5, "float16": 0.01, "int8": 0.15, "int4": 0.3}
# The error that a fault in the source must cause by itself, before a conversion to each precision.
HARM = {"float32": 2e-4, "float16": 0.01, "int8": 0.05}
# The error that a tool's wrong settings must cause. It is twice the noise, so that no label is a matter of taste.
RUIN = 2 * NOISE["int8"]


class Unfit(Exception):
    """The fault or the tool doesn't apply to this network, or the result is neither clearly right nor clearly wrong."""


def error_of(run, probes):
    """The largest root mean square of an output's error, relative to that of the output."""
    errors = []
    for probe in probes:
        for got, want in zip(run(probe.inputs), probe.outputs, strict=True):
            if got.shape != want.shape or not np.isfinite(got).all():
                return math.inf
            errors.append(float(np.linalg.norm(got.astype("float64") - want) / np.linalg.norm(want)))
    return max(errors)


def healthy_label(error, precision):
    if error > NOISE[precision]:
        raise Unfit(f"an error of {error:.2g} is not healthy")
    return {"equivalent": True, "precision": precision, "error": error}


def require_harm(error, least):
    if error < least:
        raise Unfit(f"an error of {error:.2g} is no clear fault")


def faulty_label(error, precision, causes, nodes):
    require_harm(error, RUIN if causes[0] in ("quantization", "overflow") else HARM[precision])
    if not nodes:
        raise Unfit("the faulty module has no nodes")
    return {"equivalent": False, "precision": precision, "error": error if math.isfinite(error) else None,
            "cause": causes[0], "other_causes": list(causes[1:]), "first_wrong_in_b": sorted(nodes)}


def write_case(folder, probes, **case):
    for index, probe in enumerate(probes):
        np.savez(folder / f"probe_{index}.npz", **probe.inputs,
                 **{f"expected_{i}": output for i, output in enumerate(probe.outputs)})
    (folder / "case.json").write_text(json.dumps(case, indent=1) + "\n")


def read_probes(folder):
    files = [dict(np.load(path)) for path in sorted(folder.glob("probe_*.npz"))]
    return [Probe({name: value for name, value in file.items() if not name.startswith("expected_")},
                  [value for name, value in file.items() if name.startswith("expected_")]) for file in files]


def first_that_fits(candidates, write, log):
    """Takes candidates off the list until one makes a pair. Each starts with its name."""
    while candidates:
        candidate = candidates.pop(0)
        try:
            return write(*candidate)
        except Unfit as reason:
            log.append(f"{candidate[0]}: {reason}")


def write_all(description, architectures, write_pairs):
    """The command line of both scripts. An architecture's log lists what was left out, and marks it as done."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="chooses the tools, the faults and their places")
    parser.add_argument("--only", nargs="+", choices=[name for _, name in architectures])
    args = parser.parse_args()
    for index, (library, name) in enumerate(architectures):
        folder = args.folder / library
        if (folder / f"{name}.log").exists() or (args.only and name not in args.only):
            continue
        for unfinished in folder.glob(f"{name}-*"):
            shutil.rmtree(unfinished)
        folder.mkdir(parents=True, exist_ok=True)
        log = []
        write_pairs(library, name, index + args.seed, folder, random.Random(f"{name} {args.seed}"), log)
        (folder / f"{name}.log").write_text("".join(line + "\n" for line in log))
        print(f"{name}: {len(list(folder.glob(f'{name}-*')))} pairs", flush=True)
