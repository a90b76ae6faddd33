"""Exports a network of each family of torchvision, and small transformers, and holds Axiscope against PyTorch.

    python pytorch_models.py FOLDER [--program build/axiscope] [NAME...]

Each becomes FOLDER/NAME/ with default.pt2, decomposed.pt2 and answers.npz, unless that is there already.
"""

import argparse
import sys
from pathlib import Path

import torch
import transformers
from torch.export import Dim
from torchvision import models

from pytorch_cases import check, write_case


class Part(torch.nn.Module):
    """Calls a model through a function, which names its arguments and picks its results."""

    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def named(name, *shape, call=None, **options):
    def build():
        model = models.get_model(name, weights=None, **options)
        if name in ("alexnet", "vgg11_bn"):
            model.classifier = torch.nn.Linear(model.classifier[name == "alexnet"].in_features, 10)
        return Part(model, call) if call else model, (torch.randn(shape),)
    return build


def classifier(name, side=64, **options):
    return named(name, 2, 3, side, side, num_classes=10, **options)


def built(build, *shape):
    return lambda: (build(), (torch.randn(shape),))


def segmenter(name):
    return named(name, 2, 3, 65, 65, weights_backbone=None, num_classes=3)


def detector(name, side, head=lambda model, features: model.head(features), **options):
    """Up to the heads: the rest of a detector branches on its data, which torch.export refuses."""
    return named(name, 2, 3, side, side, weights_backbone=None, num_classes=3, **options,
                 call=lambda model, x: head(model, list(model.backbone(x).values())))


def raft():
    model = Part(models.optical_flow.raft_small(), lambda model, a, b: model(a, b, num_flow_updates=2))
    return model, (torch.rand(1, 3, 128, 128), torch.rand(1, 3, 128, 128))


def mvit():
    block = models.video.mvit.MSBlockConfig
    blocks = [block(1, 8, 16, [3, 3, 3], [3, 3, 3], [1, 1, 1], [1, 2, 2]),
              block(2, 16, 16, [3, 3, 3], [3, 3, 3], [1, 2, 2], [1, 1, 1])]
    return models.video.MViT((32, 32), 4, blocks, True, False, True, True, num_classes=10)


SWIN = dict(embed_dim=16, depths=[2, 2], num_heads=[2, 4], num_classes=10)
VISION = {
    "alexnet": classifier("alexnet", 96),
    "convnext": built(lambda: models.ConvNeXt([models.convnext.CNBlockConfig(16, 32, 2),
                                               models.convnext.CNBlockConfig(32, None, 2)], layer_scale=0.5),
                      2, 3, 32, 32),
    "densenet": built(lambda: models.DenseNet(8, (2, 3, 2), 16, num_classes=10), 2, 3, 64, 64),
    "efficientnet": classifier("efficientnet_b0"),
    "efficientnet_v2": classifier("efficientnet_v2_s"),
    "googlenet": classifier("googlenet", aux_logits=False, init_weights=False, transform_input=True),
    "inception": classifier("inception_v3", 75, aux_logits=False, init_weights=False),
    "maxvit": built(lambda: models.MaxVit((64, 64), 16, 4, [16, 32], [1, 1], 8, 0.0, num_classes=10), 2, 3, 64, 64),
    "mnasnet": classifier("mnasnet0_5"),
    "mobilenet_v2": classifier("mobilenet_v2"),
    "mobilenet_v3": classifier("mobilenet_v3_small"),
    "regnet": classifier("regnet_y_400mf"),
    "resnet": classifier("resnet18"),
    "resnext": built(lambda: models.ResNet(models.resnet.Bottleneck, [1] * 4, 10, groups=8, width_per_group=4),
                     2, 3, 64, 64),
    "shufflenet": classifier("shufflenet_v2_x0_5"),
    "squeezenet": classifier("squeezenet1_1"),
    "swin": built(lambda: models.SwinTransformer([4, 4], window_size=[4, 4], **SWIN), 2, 3, 40, 40),
    "swin_v2": built(lambda: models.SwinTransformer(
        [4, 4], window_size=[4, 4], block=models.swin_transformer.SwinTransformerBlockV2,
        downsample_layer=models.swin_transformer.PatchMergingV2, **SWIN), 2, 3, 40, 40),
    "vgg": classifier("vgg11_bn"),
    "vit": built(lambda: models.VisionTransformer(32, 8, 2, 2, 16, 32, num_classes=10), 2, 3, 32, 32),
    "deeplab": segmenter("deeplabv3_mobilenet_v3_large"),
    "fcn": segmenter("fcn_resnet50"),
    "lraspp": segmenter("lraspp_mobilenet_v3_large"),
    "faster_rcnn": detector("fasterrcnn_mobilenet_v3_large_320_fpn", 96, lambda model, maps: model.rpn.head(maps)),
    "fcos": detector("fcos_resnet50_fpn", 64),
    "retinanet": detector("retinanet_resnet50_fpn", 64),
    "ssdlite": detector("ssdlite320_mobilenet_v3_large", 96),
    "raft": raft,
    "r2plus1d": built(lambda: models.video.VideoResNet(
        models.video.resnet.BasicBlock, [models.video.resnet.Conv2Plus1D] * 4, [1] * 4,
        models.video.resnet.R2Plus1dStem, 10), 2, 3, 4, 32, 32),
    "s3d": named("s3d", 1, 3, 16, 224, 224, num_classes=10),
    "mvit": built(mvit, 2, 3, 4, 32, 32),
    "swin3d": built(lambda: models.video.SwinTransformer3d([2, 4, 4], window_size=[2, 4, 4], **SWIN), 2, 3, 8, 40, 40),
}

SMALL = dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, intermediate_size=48)
TEXT = dict(vocab_size=99, pad_token_id=0, bos_token_id=1, eos_token_id=2)
DECODER = SMALL | TEXT | dict(num_key_value_heads=2, head_dim=8)
SEQ2SEQ = TEXT | dict(d_model=32, encoder_layers=1, decoder_layers=1, encoder_attention_heads=4,
                      decoder_attention_heads=4, encoder_ffn_dim=48, decoder_ffn_dim=48, decoder_start_token_id=1)


def tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -2:] = 0
    return torch.randint(3, 99, (batch, length)), mask


def transformer(kind, options, names=("input_ids", "attention_mask"), inputs=None):
    """A model of text alone is exported for any batch and length, and checked on others than the example's."""
    def build():
        config = transformers.AutoConfig.for_model(kind, **options)
        config.use_cache = False
        model = Part(transformers.AutoModel.from_config(config),
                     lambda model, *values: model(**dict(zip(names, values)))[0])
        if inputs:
            return model, inputs()
        return model, tokens(2, 7), (({0: Dim.AUTO, 1: Dim.AUTO},) * 2,), tokens(3, 9)
    return build


def pictures(kind, options):
    return transformer(kind, options, ["pixel_values"], lambda: (torch.randn(2, 3, 32, 32),))


def translator(kind, options):
    return transformer(kind, options, ["input_ids", "attention_mask", "decoder_input_ids"],
                       lambda: (*tokens(2, 7), tokens(2, 5)[0]))


TRANSFORMERS = {
    **{kind: transformer(kind, SMALL | TEXT) for kind in (
        "bert", "roberta", "albert", "deberta-v2", "mpnet", "modernbert",  "gpt_neox", "bloom", "falcon")},
    **{kind: transformer(kind, DECODER) for kind in ("llama", "qwen3", "gemma2", "phi3", "mixtral")},
    "gpt2": transformer("gpt2", SMALL | TEXT | dict(attn_implementation="eager")),
    "mistral": transformer("mistral", DECODER | dict(sliding_window=4)),
    "distilbert": transformer("distilbert", TEXT | dict(dim=32, n_layers=2, n_heads=4, hidden_dim=48)),
    "opt": transformer("opt", TEXT | dict(hidden_size=32, num_hidden_layers=2, num_attention_heads=4, ffn_dim=48,
                                          word_embed_proj_dim=32)),
    "t5": translator("t5", TEXT | dict(d_model=32, d_kv=8, d_ff=48, num_layers=2, num_heads=4)),
    "bart": translator("bart", SEQ2SEQ),
    "whisper": transformer("whisper", SEQ2SEQ | dict(num_mel_bins=8, max_source_positions=10),
                           ["input_features", "decoder_input_ids"], lambda: (torch.randn(2, 8, 20), tokens(2, 5)[0])),
    "wav2vec2": transformer("wav2vec2", SMALL | dict(conv_dim=[8] * 7, num_conv_pos_embeddings=8,
                                                     num_conv_pos_embedding_groups=2),
                            ["input_values"], lambda: (torch.randn(2, 2000),)),
    "clip": transformer("clip", dict(text_config=SMALL | TEXT, vision_config=SMALL | dict(image_size=32, patch_size=8)),
                        ["input_ids", "attention_mask", "pixel_values"],
                        lambda: (*tokens(2, 7), torch.randn(2, 3, 32, 32))),
    "dinov2": pictures("dinov2", SMALL | dict(image_size=48, patch_size=8)),
    "beit": pictures("beit", SMALL | dict(image_size=32, patch_size=8, use_relative_position_bias=True)),
    "segformer": pictures("segformer", dict(hidden_sizes=[8, 16, 20, 32], depths=[1] * 4, sr_ratios=[2, 2, 1, 1])),
}


def randomise(model, inputs):
    """Fresh networks have zeros among their weights, and shrink their signal until the statistics are fitted."""
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.02 * torch.randn_like(weight)
        for norm in model.eval().modules():
            if isinstance(norm, torch.nn.modules.batchnorm._BatchNorm):
                norm.train().momentum = 1.0
        model(*inputs)
        for name, buffer in model.named_buffers():
            if name.endswith("running_var"):
                buffer += buffer.mean() + 0.1
    return model.eval()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--program", help="Axiscope; without it, the cases are only written")
    arguments = parser.parse_intermixed_args()
    builders = TRANSFORMERS | VISION
    names = arguments.names or list(builders)
    unwritten = 0
    for name in (name for name in names if not (arguments.folder / name / "decomposed.pt2").exists()):
        torch.manual_seed(0)
        try:
            model, inputs, *rest = builders[name]()
            write_case(arguments.folder / name, randomise(model, inputs), inputs, *rest)
        except Exception as error:
            print(f"{name}: PyTorch can't export it: {str(error)[:300]}", flush=True)
            unwritten += 1
    wrong = check(arguments.program, [arguments.folder / name for name in names]) if arguments.program else 0
    return 1 if unwritten or wrong else 0


if __name__ == "__main__":
    sys.exit(main())
