"""Times Hypergrasp beside its peers, and prints the table of docs/performance.md.

    python scripts/benchmark.py cpu browser composition skeleton     or     python scripts/benchmark.py cuda

It needs `hypergrasp` on the path and PyTorch; for `browser` also onnx, npm, Chromium and `cargo xtask site`.
Run it on a quiet machine. The sides take turns for several rounds, and each figure is the median round's.
"""

import argparse
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = [sys.executable, str(ROOT / "scripts/hypergraph_torch.py")]
SIZES = {"paper": [], "narrow": ["--width", "64", "--appearance", "0"]}
PEER_PACKAGE = "onnxruntime-web@1.31.1"
WARM_UP_RUNS = 5


def output(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def row(work: str, ours: list[float], peers: dict[str, list[float]], target: int) -> None:
    best = min(median(times) for times in peers.values())
    listed = ", ".join(f"{name} {median(times):.3g} ms" for name, times in peers.items())
    print(f"| {work} | {median(ours):.3g} ms | {listed} | {best / median(ours):.2f}x | {target}x |", flush=True)


def native(device: str, batch: int, rounds: int) -> None:
    modes = {"eager": [], "compiled": ["--compile"]}
    if device == "cuda":
        modes["reduce-overhead"] = ["--compile", "reduce-overhead"]
    shared = ["--device", device, "--batch", str(batch)]
    ours = []
    peers: defaultdict[tuple[str, str], defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        ours.append(json.loads(output("hypergrasp", "bench", "--json", *shared)))
        for size in SIZES if device == "cpu" else ["paper"]:
            for mode, options in modes.items():
                for line in output(*REFERENCE, *shared, *SIZES[size], *options).splitlines()[-2:]:
                    work, milliseconds, _unit = line.split()
                    peers[size, work][mode].append(float(milliseconds))

    step = [run["paper"]["train_step_ms"] for run in ours]
    row(f"Training step, `paper`, batch {batch}, {ours[0]['device']}", step, peers["paper", "train"], 2)
    if device == "cpu":
        step = [run["narrow"]["train_step_ms"] for run in ours]
        row("The same at width 64 without appearance", step, peers["narrow", "train"], 3)
        row("One clip, native CPU", [run["paper"]["predict_ms"] for run in ours], peers["paper", "predict"], 2)
        time = median(run["hypergraphs_ms"] for run in ours)
        print(f"| Tracks to hypergraphs, five simulated 1080p masks, 16 steps | {time:.2g} ms | | | under 10 ms |")


def other_network(model: str, rounds: int, compiled_presets: list[str]) -> None:
    ours: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    peers: defaultdict[tuple[str, str], defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(rounds):
        run = json.loads(output("hypergrasp", "bench", "--json", "--model", model))
        for preset in ("default", "paper"):
            ours[preset, "train"].append(run[preset]["train_step_ms"])
            ours[preset, "predict"].append(run[preset]["predict_ms"])
            for mode in ["eager", "compiled"] if preset in compiled_presets else ["eager"]:
                options = ["--compile"] if mode == "compiled" else []
                command = [sys.executable, "scripts/time_twins.py", json.dumps(run[preset]["sizes"]), *options]
                for work, milliseconds, _unit in map(str.split, output(*command).splitlines()[-2:]):
                    peers[preset, work][mode].append(float(milliseconds))
    for (preset, work), times in ours.items():
        name = "training step" if work == "train" else "one clip"
        row(f"{model.capitalize()} network, `{preset}`, {name}", times, peers[preset, work], 2)


def browser(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        output("hypergrasp", "bench", "--write-inputs", f"{folder}/inputs")
        output("npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, PEER_PACKAGE)
        peer = Path(shutil.move(f"{folder}/node_modules/onnxruntime-web/dist", f"{folder}/peer"))
        (peer / "index.html").write_text("<!doctype html>")
        output(*REFERENCE, "--onnx", str(peer / "model.onnx"))
        command = ["cargo", "run", "--quiet", "--package", "hypergrasp-tests", "--bin", "browser-bench", folder]
        runs = [json.loads(output(*command)) for _ in range(rounds)]
    ours, theirs = ([median(run[side][WARM_UP_RUNS:]) for run in runs] for side in ("ours_ms", "peer_ms"))
    row("One clip in Chromium, one thread", ours, {"ONNX Runtime Web": theirs}, 2)

    names = {request.split("/hypergrasp/")[1] or "index.html" for request in runs[0]["requests"]}
    megabytes = sum(len(gzip.compress((ROOT / "dist" / name).read_bytes())) for name in names) / 1e6
    print(f"| Download before the first prediction, gzipped | {megabytes:.2f} MB | | | under 1.5 MB |")
    time = median(run["first_prediction_ms"] for run in runs)
    print(f"| Page open to first prediction, localhost, cold | {time:.0f} ms | | | under 1 s |")
    for case in runs[0]["edit_ms"]:
        time = median(median(run["edit_ms"][case][WARM_UP_RUNS:]) for run in runs)
        print(f"| An edit, from the click to the new views: {case} | {time:.0f} ms | | | under 50 ms |")
    time = median(run["learning_secs"] for run in runs)
    print(f"| Training in the page, to 80% held-out accuracy | {time:.0f} s | | | under 20 s |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["cpu", "browser", "cuda", "composition", "skeleton"])
    parser.add_argument("--rounds", type=int, default=3)
    slow = "the presets of the other two networks to run under torch.compile too, which takes minutes"
    parser.add_argument("--compiled", nargs="*", default=["default", "paper"], help=slow)
    args = parser.parse_args()
    print("| Work | Hypergrasp | Peer | Ratio to the best | Target |\n|---|---|---|---|---|")
    if "cpu" in args.parts:
        native("cpu", 16, args.rounds)
    if "browser" in args.parts:
        browser(args.rounds)
    for model in ("composition", "skeleton"):
        if model in args.parts:
            other_network(model, args.rounds, args.compiled)
    if "cuda" in args.parts:
        for batch in (16, 256):
            native("cuda", batch, args.rounds)


if __name__ == "__main__":
    main()
