"""DINOv2-small, a vision transformer that every classifier shares, each with its own adapter.

No blocks are dropped in training: on chests, that noise drowned the findings.
"""

from collections import deque
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH, WIDTH, DEPTH, HEADS = 14, 384, 12, 6
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Each dense layer of a block: its shape, and its parts in the published weights.
LAYERS = {
    "attend": ((3 * WIDTH, WIDTH), [f"attention.attention.{n}" for n in ("query", "key", "value")]),
    "mix": ((WIDTH, WIDTH), ["attention.output.dense"]),
    "expand": ((4 * WIDTH, WIDTH), ["mlp.fc1"]),
    "contract": ((WIDTH, 4 * WIDTH), ["mlp.fc2"]),
}
VECTORS = ("norm1.weight", "norm1.bias", "norm2.weight", "norm2.bias")
SCALES = ("layer_scale1.lambda1", "layer_scale2.lambda1")


class Adapter(nn.Module):
    """LoRA: a change of low rank to every dense layer. It is a twentieth of the encoder or less."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for name, ((outputs, inputs), _) in LAYERS.items():
            self.down[name] = torch.randn(DEPTH, rank, inputs) / inputs**0.5
            self.up[name] = torch.zeros(DEPTH, outputs, rank)


class Encoder:
    """Its weights never change, so it is no module: they stay out of every checkpoint."""

    def __init__(self, published: dict[str, Tensor]) -> None:
        def stacked(*names: str) -> Tensor:
            blocks = [[published[f"encoder.layer.{n}.{x}"] for x in names] for n in range(DEPTH)]
            return torch.stack([torch.cat(parts) for parts in blocks])

        self._blocks = {name: stacked(name) for name in (*VECTORS, *SCALES)}
        for name, (_, parts) in LAYERS.items():
            self._blocks[name] = stacked(*(f"{part}.weight" for part in parts))
            self._blocks[f"{name}.bias"] = stacked(*(f"{part}.bias" for part in parts))
        self._ends = {name: one.clone() for name, one in published.items() if ".layer." not in name}

    def __call__(self, pictures: Tensor, adapter: Adapter | None = None) -> tuple[Tensor, Tensor]:
        """From (batch, 1 or 3, side, side) of 0 to 1: a vector, and one for each patch."""
        (last,) = deque(self.stages(pictures, adapter), maxlen=1)
        tokens = _norm(last, self._ends, "layernorm")
        return tokens[:, 0], tokens[:, 1:].mT.unflatten(2, (-1, pictures.shape[-1] // PATCH))

    def stages(self, pictures: Tensor, adapter: Adapter | None = None) -> Iterator[Tensor]:
        """The tokens after each block, the class token first."""
        tokens, stacks = self._embed(pictures), dict(self._blocks)
        if adapter:
            for name in LAYERS:
                stacks |= {f"{name}.down": adapter.down[name], f"{name}.up": adapter.up[name]}
        for weights in zip(*(stack.unbind() for stack in stacks.values()), strict=True):
            yield (tokens := _block(tokens, dict(zip(stacks, weights, strict=True))))

    def _embed(self, pictures: Tensor) -> Tensor:
        weight, bias, first, places = (
            self._ends[f"embeddings.{name}"]
            for name in (
                "patch_embeddings.projection.weight",
                "patch_embeddings.projection.bias",
                "cls_token",
                "position_embeddings",
            )
        )
        mean, deviation = pictures.new_tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
        patches = functional.conv2d((pictures - mean) / deviation, weight, bias, PATCH)
        grid = places[:, 1:].mT.unflatten(2, (37, 37))
        patches = patches + functional.interpolate(grid, patches.shape[2:], mode="bicubic")
        first = (first + places[:, :1]).expand(len(pictures), -1, -1)
        return torch.cat([first, patches.flatten(2).mT], dim=1)


def _block(tokens: Tensor, weights: dict[str, Tensor]) -> Tensor:
    def dense(name: str, values: Tensor) -> Tensor:
        if torch.is_autocast_enabled(values.device.type):  # once, and not for each product
            values = values.bfloat16()
        result = functional.linear(values.flatten(0, 1), weights[name], weights[f"{name}.bias"])
        if f"{name}.up" in weights:
            reduced = functional.linear(values.flatten(0, 1), weights[f"{name}.down"])
            result.addmm_(reduced, weights[f"{name}.up"].T.to(result.dtype))
        return result.view(*values.shape[:2], -1)

    heads = dense("attend", _norm(tokens, weights, "norm1")).unflatten(2, (3, HEADS, -1))
    query, key, value = heads.permute(2, 0, 3, 1, 4).unbind()
    if tokens.is_cuda:
        seen = functional.scaled_dot_product_attention(query, key, value)
    else:  # the CPU's fused kernel takes three times as long to train
        seen = (query * query.shape[-1] ** -0.5 @ key.mT).softmax(dim=-1) @ value
    tokens = tokens.addcmul(dense("mix", seen.transpose(1, 2).flatten(2)), weights[SCALES[0]])
    hidden = functional.gelu(dense("expand", _norm(tokens, weights, "norm2")))
    return tokens.addcmul(dense("contract", hidden), weights[SCALES[1]])


def _norm(tokens: Tensor, weights: dict[str, Tensor], name: str) -> Tensor:
    scale, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
    return functional.layer_norm(tokens, (WIDTH,), scale, shift, 1e-6)
