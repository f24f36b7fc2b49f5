"""Times a PyTorch twin at the sizes that `hypergrasp bench --model NAME --json` gives. benchmark.py runs it.

python scripts/time_twins.py SIZES [--compile]
"""

import json
import sys

import torch

import composition_torch
import skeleton_torch
from hypergraph_torch import time_network


def main() -> None:
    sizes = json.loads(sys.argv[1])
    steps, batch, design = sizes["steps"], sizes["batch"], sizes["design"]
    if "skeleton" in design:
        layout = sizes["body"]["layout"]
        rows = skeleton_torch.adjacency(len(layout["joints"]), layout["bones"])
        network = skeleton_torch.Network(sizes["width"], design["skeleton"]["stages"], rows, 1, sizes["classes"])
        one, many = ([torch.randn(clips, 3, len(rows), 1, steps)] for clips in (1, batch))
        answers = 2 * batch
    else:
        kinds, is_hand = design["composition"]["kinds"], sizes["is_hand"]
        network = composition_torch.Network(is_hand, kinds, sizes)
        nodes, answers = len(is_hand), batch + sizes["composed"]
        one, many = (
            [
                torch.randn(clips, nodes, steps, sizes["node_width"]),
                torch.randn(clips, nodes * (nodes - 1), steps, sizes["pair_width"]),
                torch.randint(4, (clips, is_hand.count(False))),
                torch.randint(clips, (samples, len(kinds))),
            ]
            for clips, samples in ((1, 1), (batch, answers))
        )
    if sizes["optimiser"] == "adamw":
        optimizer = torch.optim.AdamW(network.parameters(), 3e-4, fused=True)
    else:
        optimizer = torch.optim.SGD(network.parameters(), 3e-4, 0.9, weight_decay=1e-4, fused=True)
    forward = torch.compile(network) if "--compile" in sys.argv else network
    time_network(network, forward, optimizer, [one, many], torch.randint(sizes["classes"], (answers,)))


if __name__ == "__main__":
    main()
