"""Runs browser.mjs on full-size networks with random weights. Other options are passed on to it.

It needs torchvision, timm, transformers and onnxruntime."""
import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch
import torchvision
import transformers
from onnxruntime import quantization

IMAGE = (1, 3, 224, 224)
TOKENS = (1, 128)


class Encoder(torch.nn.Module):
    """MiniLM-L6, a BERT that is much used for embeddings in browsers."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.BertModel(transformers.BertConfig(
            hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.bert(tokens, attention_mask=tokens > 0).last_hidden_state


class Samples(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.left = [{"x": (torch.rand(IMAGE) * 2 - 1).numpy()} for _ in range(2)]

    def get_next(self) -> dict | None:
        return self.left.pop() if self.left else None


FLOAT = {
    "resnet18": torchvision.models.resnet18,
    "resnet50": torchvision.models.resnet50,
    "squeezenet1_1": torchvision.models.squeezenet1_1,
    "mobilenet_v2": torchvision.models.mobilenet_v2,
    "efficientnet_b0": torchvision.models.efficientnet_b0,
    "deit_tiny": lambda: timm.create_model("deit_tiny_patch16_224"),
    "minilm": Encoder,
}
QUANTIZED = {
    "resnet50_int8": lambda source, path: quantization.quantize_static(source, path, Samples(), per_channel=True),
    "mobilenet_v2_int8": lambda source, path: quantization.quantize_static(source, path, Samples(), per_channel=True),
    "minilm_int8": quantization.quantize_dynamic,
}


def export(network: torch.nn.Module, path: Path) -> None:
    # With the statistics of a real batch, the activations don't fade, so that comparing the answers means something.
    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in layers:
        layer.momentum = 1
    if layers:
        with torch.no_grad():
            network(torch.rand(4, *IMAGE[1:]) * 2 - 1)
    is_text = isinstance(network, Encoder)
    # onnxruntime's WebGL backend has Clip and Gemm for opset 13, and 17 brings LayerNormalization.
    torch.onnx.export(network.eval(), torch.ones(TOKENS, dtype=torch.int64) if is_text else torch.zeros(IMAGE), path,
                      input_names=["x"], opset_version=13 if layers else 17, dynamo=False)


def model(name: str, folder: Path) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        torch.manual_seed(0)
        if name in FLOAT:
            export(FLOAT[name](), path)
        else:
            QUANTIZED[name](model(name.removesuffix("_int8"), folder), path)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*FLOAT, *QUANTIZED], default=[*FLOAT, *QUANTIZED])
    parser.add_argument("--keep", type=Path, help="a folder in which the networks stay for the next time")
    options, others = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        models = [model(name, folder) for name in options.only]
        return subprocess.call(["node", Path(__file__).with_suffix(".mjs"), *others, *models])


if __name__ == "__main__":
    sys.exit(main())
