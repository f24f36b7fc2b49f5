"""Writes what the PyTorch twins of the other two networks compute, for crates/model/tests/twins.rs.

python scripts/make_twin_fixtures.py
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

import composition_torch
import skeleton_torch

FOLDER = Path(__file__).resolve().parents[1] / "crates/model/tests/fixtures"
BONES = [[1, 0], [2, 1], [3, 1], [4, 3], [5, 0], [6, 5]]
NORM_PARTS = {"weight": "gain", "bias": "shift", "running_mean": "mean", "running_var": "variance"}


def renamed(network: nn.Module, read: Callable[[Tensor], Tensor | None]) -> dict[str, Tensor]:
    """Under the names, and in the shapes, of a checkpoint."""
    found = {}
    for path, tensor in network.state_dict(keep_vars=True).items():
        owner, _, part = path.rpartition(".")
        module, value = network.get_submodule(owner), read(tensor)
        if value is None or value.dim() == 0:
            continue
        name = re.sub(r"\.[01]$", "", re.sub(r"(stream|block|slot|layer)\.(\d)", r"\1\2", owner))
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            found[f"{name}.{NORM_PARTS[part]}"] = value[:, None]
        elif isinstance(module, nn.Conv2d):
            found[f"{name}.{part}"] = value[:, None] if part == "bias" else value.transpose(1, 2).flatten(1)
        elif isinstance(module, nn.Embedding):
            found[name] = value
        elif part == "weight":
            found[f"{name}.weight"] = value.transpose(1, -1).flatten(1).T
        else:
            found[f"{name}.{part}"] = value.view(-1, value.shape[-1])
    for name in ("first", "second"):
        if f"{name}.hidden.bias" in found:
            weight, found[f"{name}.sender.bias"] = found.pop(f"{name}.hidden.weight"), found.pop(f"{name}.hidden.bias")
            blocks = weight.tensor_split([weight.shape[1], 2 * weight.shape[1]])
            found |= {f"{name}.{end}.weight": it for end, it in zip(("sender", "receiver", "own"), blocks, strict=True)}
    return found


def write(name: str, network: nn.Module, inputs: list[Tensor], more: dict[str, Tensor]) -> None:
    for path, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor += 0.3 * torch.rand_like(tensor) - (0 if path.endswith("running_var") else 0.15)
    more["stored logits"] = network.eval()(*inputs)
    more |= {f"weight/{key}": it.clone() for key, it in renamed(network, lambda it: it.detach()).items()}
    more["logits"] = network.train()(*inputs)
    more["logits"].log_softmax(1)[:, 0].sum().backward()
    more |= {f"gradient/{key}": it for key, it in renamed(network, lambda it: it.grad).items()}
    tensors = {key: it.detach().float().contiguous().clone() for key, it in more.items()}
    save_file(tensors, FOLDER / f"{name}.safetensors", {"hypergrasp": json.dumps({"format": "fixture", "version": 1})})


def main() -> None:
    torch.manual_seed(13)
    rows, poses = skeleton_torch.adjacency(7, BONES), torch.randn(5, 3, 7, 2, 9)
    given = {"input": poses.flatten(1, 3).permute(1, 2, 0).flatten(1), "nearest": skeleton_torch.nearest_operator(rows)}
    write("skeleton", skeleton_torch.Network(8, [2, 1, 0], rows, 2, 3), [poses], given)

    sizes = {"width": 6, "steps": 24, "node_width": 29, "pair_width": 10, "classes": 3}
    kinds = ["verbs", "verbs", "prepositions", "nouns"]
    network = composition_torch.Network([True, True, False, False, False], kinds, sizes)
    nodes, pairs, categories = torch.randn(2, 5, 24, 29), torch.randn(2, 20, 24, 10), torch.randint(4, (2, 3))
    lenders = torch.tensor([[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 1, 0]])
    given = {"nodes": nodes.transpose(0, 1).flatten(0, 2), "pairs": pairs.transpose(0, 1).flatten(0, 2)}
    write("composition", network, [nodes, pairs, categories, lenders], given | {"categories": categories})


if __name__ == "__main__":
    main()
