"""Writes the PyTorch network's weights, outputs and gradients for `crates/model/tests/reference.rs`.

    python scripts/make_fixture.py [--width N] [--appearance N] [--out FILE]

The defaults give the committed fixture. To check another size, point HYPERGRASP_FIXTURE at the file.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from hypergraph_torch import STEPS, Network, random_batch

CLASSES = 5


def by_rust_name(network: Network, part: Callable[[Tensor], Tensor]) -> dict[str, Tensor]:
    """`part` of each parameter, named and shaped as in the Rust network."""
    tensors = {"role": part(network.role), "template": part(network.template)}
    tensors["edge_probe"], tensors["node_probe"] = part(network.u).unsqueeze(-1)
    paths = {"time.key": "time.0", "time.probe": "time.2", "head": "head"}
    for name in ("entity", "relevance", "edge", "step"):
        paths[f"{name}.hidden"], paths[f"{name}.output"] = f"{name}.0", f"{name}.3"
    for index in range(len(network.layers)):
        layer = f"layers.{index}"
        for attention, source, target in (("beta", "node", "edge"), ("gamma", "edge", "node")):
            ours = f"{layer}.to_{target}s"
            paths[f"{ours}.source_key"] = f"{layer}.{attention}.{source}"
            paths[f"{ours}.target_key"] = f"{layer}.{attention}.{target}"
            paths[f"{ours}.message"] = f"{layer}.to_{target}"
            paths[f"{ours}.norm"] = f"{layer}.{target}_norm"
            paths[f"{ours}.update.output"] = f"{layer}.{target}_update.3"
            weight, bias = map(part, network.get_submodule(f"{layer}.{target}_update.0").parameters())
            tensors[f"{ours}.update.of_state"], tensors[f"{ours}.update.of_message"] = weight.t().chunk(2)
            tensors[f"{ours}.update.bias"] = bias.unsqueeze(0)
    for name, path in paths.items():
        module = network.get_submodule(path)
        for kind, parameter in module.named_parameters():
            suffix = {"weight": "gain", "bias": "shift"}[kind] if isinstance(module, nn.LayerNorm) else kind
            tensors[f"{name}.{suffix}"] = torch.atleast_2d(part(parameter).t())
    assert sum(t.numel() for t in tensors.values()) == sum(p.numel() for p in network.parameters())
    return tensors


def gradient(parameter: Tensor) -> Tensor:
    assert parameter.grad is not None
    return parameter.grad


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=18)
    parser.add_argument("--appearance", type=int, default=3)
    fixture = Path(__file__).parents[1] / "crates/model/tests/fixtures/reference.safetensors"
    parser.add_argument("--out", type=Path, default=fixture)
    args = parser.parse_args()

    torch.manual_seed(13)
    features = args.appearance + 9
    network = Network(features, CLASSES, args.width).eval()
    with torch.no_grad():
        # Fresh weights attend almost evenly and normalise with a gain of 1, which would hide mistakes.
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.7 / args.width**0.5)
    # From every role present, through missing roles and empty steps, to an empty clip.
    clips = [random_batch(1, features, presence) for presence in (1.0, 0.85, 0.85, 0.6, 0.25, 0.0)]
    nodes, present, members, predicates = (torch.cat(parts) for parts in zip(*clips, strict=True))
    labels = torch.arange(len(clips)) % CLASSES
    logits, importance, relevance, _, _ = network(nodes, present, members, predicates)
    nn.functional.cross_entropy(logits, labels).backward()

    rows = len(clips) * STEPS
    tensors = {
        "nodes": nodes.reshape(-1, features),
        "present": present.reshape(rows, -1),
        "members": members.reshape(-1, members.shape[-1]),
        "predicates": predicates.reshape(-1, 3),
        "targets": nn.functional.one_hot(labels, CLASSES),
        "logits": logits,
        "importance": importance.reshape(rows, -1),
        "relevance": relevance.reshape(rows, -1),
    }
    tensors |= {f"weight/{name}": value for name, value in by_rust_name(network, lambda it: it).items()}
    tensors |= {f"gradient/{name}": value for name, value in by_rust_name(network, gradient).items()}
    save_file(
        {name: value.detach().float().contiguous().clone() for name, value in tensors.items()},
        args.out,
        metadata={"hypergrasp": '{"format": "fixture", "version": 1}'},
    )


if __name__ == "__main__":
    main()
