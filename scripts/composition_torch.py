"""The composition network in plain PyTorch, from the equations in docs/composition.md: our witness, and our peer."""

import torch
from torch import Tensor, nn


class Mlp(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(inputs, width), nn.Linear(width, outputs)

    def forward(self, *parts: Tensor) -> Tensor:
        return self.output(self.hidden(torch.cat(parts, -1)).relu())


class Layer(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.taps = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.output = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.output(self.taps(x).relu())


class GraphSlot(nn.Module):
    def __init__(self, edges: list[int], steps: int, width: int, share: int) -> None:
        super().__init__()
        self.edges = edges
        self.layer = nn.Sequential(*(Layer(width, dilation) for dilation in (1, 2, 3, 4)))
        self.time, self.reduce = Mlp(steps * width, width, width), Mlp(width, width, share)
        self.adjacency = nn.Parameter(torch.rand(len(edges), len(edges)) / len(edges))
        self.spatial = nn.Linear(width, width, bias=False)

    def forward(self, edges: Tensor, _things: Tensor) -> Tensor:
        ours = edges[:, self.edges]
        q = self.time(self.layer(ours.flatten(0, 1).mT).mT.reshape(*ours.shape[:2], -1))
        return self.reduce((self.spatial(self.adjacency @ q).relu() + q).mean(1))


class NounSlot(nn.Module):
    def __init__(self, inputs: int, width: int, share: int) -> None:
        super().__init__()
        self.reduce = Mlp(inputs, width, share)

    def forward(self, _edges: Tensor, things: Tensor) -> Tensor:
        return self.reduce(things)


class Network(nn.Module):
    def __init__(self, is_hand: list[bool], kinds: list[str], sizes: dict[str, int]) -> None:
        super().__init__()
        width, nodes = sizes["width"], range(len(is_hand))
        pairs = [(i, j) for i in nodes for j in nodes if i != j]
        self.senders, self.receivers = (list(ends) for ends in zip(*pairs, strict=True))
        self.incoming = torch.tensor([[float(j == node) for _, j in pairs] for node in nodes]) / (len(nodes) - 1)
        graphs = {
            "verbs": [k for k, (i, j) in enumerate(pairs) if is_hand[i] and not is_hand[j]],
            "prepositions": [k for k, (i, j) in enumerate(pairs) if not is_hand[i] and not is_hand[j] and i < j],
        }
        self.embed, self.node = Mlp(sizes["node_width"], width, width), Mlp(width, width, width)
        self.first, self.second = Mlp(2 * width + sizes["pair_width"], width, width), Mlp(3 * width, width, width)
        self.category = nn.Embedding(4, 16)
        shares = [-(-width // kinds.count(kind)) for kind in kinds]
        self.slot = nn.ModuleList(
            GraphSlot(graphs[kind], sizes["steps"], width, share)
            if kind in graphs
            else NounSlot(16 * is_hand.count(False), width, share)
            for kind, share in zip(kinds, shares, strict=True)
        )
        self.hidden, self.head = nn.Linear(sum(shares), width), nn.Linear(width, sizes["classes"])

    def forward(self, nodes: Tensor, pairs: Tensor, categories: Tensor, lenders: Tensor) -> Tensor:
        """`nodes` and `pairs` are [clips, nodes or edges, steps, values]. `lenders` is [samples, slots] of clips."""
        h1 = self.embed(nodes)
        f1 = self.first(h1[:, self.senders], h1[:, self.receivers], pairs)
        h2 = self.node(torch.einsum("ne,betd->bntd", self.incoming, f1))
        f2 = self.second(h2[:, self.senders], h2[:, self.receivers], f1)
        things = self.category(categories).flatten(1)
        features = [slot(f2, things)[lenders[:, index]] for index, slot in enumerate(self.slot)]
        return self.head(self.hidden(torch.cat(features, 1)).relu())
