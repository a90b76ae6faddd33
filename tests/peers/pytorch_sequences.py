"""Writes a model with PyTorch's lists and loops as its TorchScript exporter has them, and PyTorch's answers.

    pytorch_sequences.py tests/data/onnx
"""
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import torch


class Lists(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = torch.nn.Linear(4, 4)

    def forward(self, x):
        state = torch.zeros(x.size(0), 4)
        states = []
        for step in x.unbind(1):
            state = torch.tanh(self.cell(state) + step)
            states.append(state)
        parts = list(torch.split(x, 2, 1))
        parts.insert(0, x[:, :1])
        last = parts.pop()
        parts[1] = parts[1] * 2
        grown = x
        for _ in range(x.size(2)):
            grown = torch.cat([grown, grown[:, -1:] * 2], 1)
        return torch.stack(states, 1), torch.cat(parts, 1), last, grown


if __name__ == "__main__":
    torch.manual_seed(0)
    folder = Path(sys.argv[1]) / "pytorch-lists"
    folder.mkdir(exist_ok=True)
    model, x = Lists().eval(), torch.randn(2, 5, 4)
    names = ["states", "joined", "last", "grown"]
    # With a batch of any size, the exporter can't resolve the lists itself.
    torch.onnx.export(torch.jit.script(model), (x,), folder / "model.onnx", dynamo=False, opset_version=17,
                      input_names=["x"], output_names=names, dynamic_axes={"x": {0: "batch"}})
    exported = onnx.load(folder / "model.onnx")
    exported.graph.input[0].type.tensor_type.shape.dim[0].dim_value = len(x)
    onnx.save(exported, folder / "model.onnx")
    for name, value in zip(["x", *names], [x, *model(x)]):
        np.save(folder / f"{name}.npy", value.detach().numpy())
    files = [{"name": name, "file": f"{name}.npy"} for name in ["x", *names]]
    case = {"about": "Lists that are split, grown and stacked, in loops with a constant count",
            "producer": f"torch {torch.__version__}, which also gave the answers", "model": "model.onnx",
            "inputs": files[:1], "outputs": files[1:], "rtol": 1e-4, "atol": 1e-5}
    (folder / "case.json").write_text(json.dumps(case, indent=2) + "\n")
