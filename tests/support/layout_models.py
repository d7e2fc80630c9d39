"""Small random layout models, and a plain PyTorch loop over them as the oracle."""

import json

import sentencepiece
import torch
from safetensors.torch import load_file
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForTokenClassification,
    AutoTokenizer,
    LayoutLMv2Config,
    LayoutLMv2ImageProcessorPil,
)

from tests.support import forms
from tests.support.backbone import stand_in_for_detectron2
from tests.support.reference import Oracle
from tests.support.samples import dropout_settings, label_settings

stand_in_for_detectron2()

NARROW = {
    "MODEL.RESNETS.DEPTH": 50,
    "MODEL.RESNETS.NUM_GROUPS": 2,
    "MODEL.RESNETS.WIDTH_PER_GROUP": 2,
    "MODEL.RESNETS.STEM_OUT_CHANNELS": 4,
    "MODEL.RESNETS.RES2_OUT_CHANNELS": 8,
    "MODEL.FPN.OUT_CHANNELS": 8,
}
SEEING = {
    "coordinate_size": 5,
    "shape_size": 2,
    "image_feature_pool_shape": [7, 7, 8],
    "detectron2_config_args": LayoutLMv2Config.get_default_detectron2_config() | NARROW,
}
# LayoutXLM's switches are those of its published config.
XLM = {"has_relative_attention_bias": False, "has_spatial_attention_bias": False}
XLM |= {"fast_qkv": False, "has_visual_segment_embedding": True, "type_vocab_size": 1}
XLM |= {"pad_token_id": 1, "layer_norm_eps": 1e-5, "tokenizer_class": "LayoutXLMTokenizer"}
FAMILIES = {
    "bert": ("bert", {}),
    "layoutlm": ("layoutlm", {}),
    "layoutlmv2": ("layoutlmv2", SEEING),
    "layoutxlm": ("layoutlmv2", SEEING | XLM),
}
# They get no gradient in transformers.
UNTRAINED = ("pooler", "rel_pos", "fpn_output3", "fpn_output4", "fpn_output5")


def write_vocabulary(folder, family):
    if family == "layoutxlm":
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(forms.QUESTIONS + forms.ANSWERS + forms.WORDS),
            model_prefix=folder / "sentencepiece.bpe",
            vocab_size=60,
            hard_vocab_limit=False,
            minloglevel=2,
        )
        return
    pieces = {piece for word in forms.WORDS for piece in (word[:4], "##" + word[4:])}
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n")


def small_layout_model(folder, family, dropout=0.1, head=False, **changes):
    model_type, settings = FAMILIES[family]
    sizes = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 40, "vocab_size": 64}
    settings = sizes | settings | dropout_settings(model_type, dropout) | changes
    config = AutoConfig.for_model(model_type, **settings, **label_settings(forms.TAGS))
    torch.manual_seed(0)
    model = (AutoModelForTokenClassification if head else AutoModel).from_config(config)
    with torch.no_grad():  # so that no bias is zero and no gain is one
        for name, tensor in model.state_dict().items():
            if tensor.dim() == 4:
                tensor.normal_(0, tensor[0].numel() ** -0.5)
            else:
                tensor.add_((1 if "rel_pos" in name else 0.1) * torch.randn_like(tensor))
    model.save_pretrained(folder)
    write_vocabulary(folder, family)
    return folder


def pixels_of(image):
    """As the processor's torchvision backend resizes. Its Pillow backend rounds a little apart."""
    whole = torch.frombuffer(bytearray(image.tobytes()), dtype=torch.uint8)
    whole = whole.view(1, image.height, image.width, 3).permute(0, 3, 1, 2)
    small = functional.interpolate(whole, (224, 224), mode="bilinear", antialias=True).flip(1)
    processed = LayoutLMv2ImageProcessorPil(apply_ocr=False)(image, return_tensors="pt")
    assert (processed["pixel_values"].float() - small).abs().max() <= 1
    return small[0].float()


class PageReference(Oracle):
    """A subclass has `logits(pages)` and `gold(page)`."""

    def __init__(self, folder, auto_class, lacks=None):
        self.model, report = auto_class.from_pretrained(folder, output_loading_info=True)
        report["missing_keys"] = [k for k in report["missing_keys"] if lacks not in k.split(".")]
        assert not any(report.values()), report
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.parameters = {
            name: parameter
            for name, parameter in self.model.named_parameters()
            if not any(part in name for part in UNTRAINED)
        }

    def encode(self, page):
        """Its ids and boxes, and where each word starts."""
        words = [word for one in page["entities"] for word in one["words"]]
        texts = [word["text"] for word in words]
        boxes = [
            [
                int(1000 * (edge / size))
                for edge, size in zip(w["box"], 2 * page["size"], strict=True)
            ]
            for w in words
        ]
        if self.model.config.model_type == "layoutlmv2":
            found = self.tokenizer(texts, boxes=boxes)
        else:
            found = self.tokenizer(texts, is_split_into_words=True)
            found["bbox"] = [[0] * 4, *(boxes[i] for i in found.word_ids()[1:-1]), [1000] * 4]
        starts = [found.word_ids().index(word) for word in range(len(words))]
        return torch.tensor(found["input_ids"]), torch.tensor(found["bbox"]), starts

    def by_word(self, pages):
        """The model's first output, at each word's first token."""
        ids, boxes, starts = zip(*map(self.encode, pages), strict=True)
        batch = {"input_ids": ids, "attention_mask": [torch.ones_like(row) for row in ids]}
        if self.model.config.model_type != "bert":
            batch["bbox"] = boxes
        if self.model.config.model_type == "layoutlmv2":
            batch["image"] = [pixels_of(forms.picture(page)) for page in pages]
        output = self.model(**{k: pad_sequence(v, batch_first=True) for k, v in batch.items()})[0]
        return [rows[places] for rows, places in zip(output, starts, strict=True)]

    def loss(self, pages):
        gold = torch.tensor([label for page in pages for label in self.gold(page)])
        return functional.cross_entropy(self.logits(pages), gold)


class TagReference(PageReference):
    def __init__(self, folder, lacks=None):
        super().__init__(folder, AutoModelForTokenClassification, lacks)

    def logits(self, pages):
        return torch.cat(self.by_word(pages))

    def gold(self, page):
        return [self.model.config.label2id[tag] for tag in forms.tags_of(page)]


class LinkReference(PageReference):
    """The head as the LayoutXLM paper has it: a row for each pair of a question and an answer."""

    def __init__(self, folder):
        super().__init__(folder, AutoModel)
        assert not json.loads((folder / "config.json").read_text())["quadriga"]["link_geometry"]
        self.head = {
            name: tensor.clone().requires_grad_()
            for name, tensor in load_file(folder / "relations.safetensors").items()
        }
        prefix = self.model.base_model_prefix
        self.parameters = {f"{prefix}.{k}": v for k, v in self.parameters.items()} | self.head

    def linear(self, name, x):
        weight, bias = (self.head.get(f"relations.{name}.{part}") for part in ("weight", "bias"))
        return functional.linear(x, weight, bias)

    @staticmethod
    def pairs(page):
        """Of entities, each with the number of its first word."""
        counts = [len(one["words"]) for one in page["entities"]]
        placed = [(one, sum(counts[:i])) for i, one in enumerate(page["entities"])]
        questions = [each for each in placed if each[0]["label"] == "question"]
        return [(q, a) for q in questions for a in placed if a[0]["label"] == "answer"]

    def logits(self, pages):
        answer, question = self.head["relations.labels.weight"]
        heads, tails = [], []
        for page, states in zip(pages, self.by_word(pages), strict=True):
            for (_, head), (_, tail) in self.pairs(page):
                heads.append(torch.cat([states[head], question]))
                tails.append(torch.cat([states[tail], answer]))
        head, tail = (
            self.linear(f"{end}.second", self.linear(f"{end}.first", torch.stack(x)).relu()).relu()
            for end, x in (("head", heads), ("tail", tails))
        )
        both = functional.bilinear(
            head, tail, self.head["relations.bilinear.weight"].unflatten(0, (2, -1))
        )
        return both + self.linear("head_scores", head) + self.linear("tail_scores", tail)

    def gold(self, page):
        links = forms.links_of(page)
        return [int((q["id"], a["id"]) in links) for (q, _), (a, _) in self.pairs(page)]
