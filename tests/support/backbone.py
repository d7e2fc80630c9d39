"""LayoutLMv2's backbone in plain PyTorch, so that transformers' model runs without detectron2.

Where detectron2 is installed it is used instead, and the same tests compare with it.
"""

from collections import OrderedDict
from types import SimpleNamespace

import torch
from torch import nn
from torch.nn import functional
from transformers.models.layoutlmv2 import modeling_layoutlmv2
from transformers.utils import is_detectron2_available

DEPTHS = {50: [3, 4, 6, 3], 101: [3, 4, 23, 3]}


class FrozenNorm(nn.Module):
    def __init__(self, width):
        super().__init__()
        for name, value in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items():
            self.register_buffer(name, torch.full((width,), float(value)))

    def forward(self, x):
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


class Normed(nn.Conv2d):
    def __init__(self, inputs, outputs, kernel, stride=1, groups=1):
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        self.norm = FrozenNorm(outputs)

    def forward(self, x):
        return self.norm(super().forward(x))


class Bottleneck(nn.Module):
    def __init__(self, inputs, inner, outputs, stride, settings):
        super().__init__()
        first, second = (stride, 1) if settings["RESNETS.STRIDE_IN_1X1"] else (1, stride)
        self.shortcut = Normed(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()
        self.conv1 = Normed(inputs, inner, 1, first)
        self.conv2 = Normed(inner, inner, 3, second, settings["RESNETS.NUM_GROUPS"])
        self.conv3 = Normed(inner, outputs, 1)

    def forward(self, x):
        return (self.conv3(self.conv2(self.conv1(x).relu()).relu()) + self.shortcut(x)).relu()


class Backbone(nn.Module):
    def __init__(self, config):
        super().__init__()
        settings = {"RESNETS.STEM_OUT_CHANNELS": 64, "RESNETS.RES2_OUT_CHANNELS": 256}
        settings |= {k.removeprefix("MODEL."): v for k, v in config.detectron2_config_args.items()}
        self.deviation = settings["PIXEL_STD"]
        *self.grid, width = config.image_feature_pool_shape
        inputs = settings["RESNETS.STEM_OUT_CHANNELS"]
        stem = OrderedDict(
            conv1=Normed(3, inputs, 7, 2), relu=nn.ReLU(), pool=nn.MaxPool2d(3, 2, 1)
        )
        stages = nn.ModuleDict({"stem": nn.Sequential(stem)})
        self.backbone = nn.ModuleDict({"bottom_up": stages})
        for level, depth in enumerate(DEPTHS[settings["RESNETS.DEPTH"]]):
            inner = settings["RESNETS.NUM_GROUPS"] * settings["RESNETS.WIDTH_PER_GROUP"] << level
            outputs = settings["RESNETS.RES2_OUT_CHANNELS"] << level
            blocks = [Bottleneck(inputs, inner, outputs, 2 if level else 1, settings)]
            blocks += [Bottleneck(outputs, inner, outputs, 1, settings) for _ in range(depth - 1)]
            stages[f"res{level + 2}"] = nn.Sequential(*blocks)
            self.backbone[f"fpn_lateral{level + 2}"] = nn.Conv2d(outputs, width, 1)
            self.backbone[f"fpn_output{level + 2}"] = nn.Conv2d(width, width, 3, padding=1)
            inputs = outputs

    def forward(self, images):
        mean = torch.tensor([103.53, 116.28, 123.675]).view(3, 1, 1)
        maps = [(images - mean) / torch.tensor(self.deviation).view(3, 1, 1)]
        for stage in self.backbone.bottom_up.values():
            maps.append(stage(maps[-1]))
        x = self.backbone.fpn_lateral5(maps[5])
        for level in (4, 3, 2):
            larger = functional.interpolate(x, scale_factor=2)
            x = self.backbone[f"fpn_lateral{level}"](maps[level]) + larger
        return functional.adaptive_avg_pool2d(self.backbone.fpn_output2(x), self.grid).flatten(2).mT


def stand_in_for_detectron2():
    if is_detectron2_available():
        return
    module = modeling_layoutlmv2
    module.requires_backends = lambda *_: None
    module.detectron2 = SimpleNamespace(layers=SimpleNamespace(FrozenBatchNorm2d=()))
    # A class that no module is an instance of, so that transformers initialises none of these.
    module.LayoutLMv2VisualBackbone = type("Maker", (), {"__new__": lambda _, c: Backbone(c)})
