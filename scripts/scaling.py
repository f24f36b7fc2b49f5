"""Time and peak memory of the commands, on copies of CAD-120 at growing sizes. Linux only.

    python scripts/scaling.py SOURCE

SOURCE is the unpacked CAD-120. It needs `hypergrasp` on the path, and 6 GB in the temporary folder.
"""

import argparse
import json
import os
import struct
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

CHECKPOINT = Path(__file__).resolve().parents[1] / "www/checkpoints/cad120.safetensors"
APPEARANCE_WIDTH = 2048


def measure(*arguments: str | Path) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(["hypergrasp", *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {process.args!r}")
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def copy_source(source: Path, copies: int, out: Path) -> None:
    """Each copy has ids and subjects of its own, or `train` would notice that it is one."""
    out.mkdir()
    ids = {path.stem: number for number, path in enumerate(sorted(source.rglob("??????????.json")))}
    rows = [line.split(",", 1) for path in source.rglob("labeling.txt") for line in path.read_text().split()]
    labels = (f"{copy * 1000 + ids[video]},{rest}" for copy in range(copies) for video, rest in rows)
    (out / "labeling.txt").write_text("\n".join(labels))
    for path in source.rglob("??????????.json"):
        text = path.read_text()
        for copy in range(copies):
            (out / f"{copy * 1000 + ids[path.stem]:010}.json").write_text(text.replace('"Subject', f'"{copy}-Subject'))


def long_recording(data: Path, minutes: int) -> dict[str, Any]:
    """The recordings end to end. The person's tracks run through all of it; the objects come and go."""
    length, segments = 0, []
    tracks: dict[str, dict[str, Any]] = {}
    for number, path in enumerate(sorted(data.glob("*.json")) * 20):
        if length >= minutes * 60 * 30:
            break
        part = json.loads(path.read_text())
        for track in part["tracks"]:
            name = track["id"] if track["id"].startswith(("hand", "head")) else f"{track['id']} of {number}"
            joined = tracks.setdefault(name, {"id": name, "category": track["category"], "frames": [], "boxes": []})
            joined["frames"] += [length + frame for frame in track["frames"]]
            joined["boxes"] += track["boxes"]
        segments += [it | {"start": length + it["start"], "end": length + it["end"]} for it in part["segments"]]
        length += part["length"]
    return part | {"length": length, "tracks": list(tracks.values()), "segments": segments}


def add_appearance(recording: dict[str, Any], path: Path) -> int:
    """Writes the recording with features that are all zero, as a sparse file, and returns that file's size."""
    header, end = {}, 0
    for track in recording["tracks"]:
        shape = [len(track["frames"]), APPEARANCE_WIDTH]
        start, end = end, end + 4 * shape[0] * shape[1]
        header[track["id"]] = {"dtype": "F32", "shape": shape, "data_offsets": [start, end]}
    features, text = path.with_suffix(".safetensors"), json.dumps(header).encode()
    features.write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(features, 8 + len(text) + end)
    path.write_text(json.dumps(recording | {"appearance": features.name}))
    return end


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    source = parser.parse_args().source
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train: list[str | Path] = ["train", "--device", "cpu", "--epochs", "1", "--out", folder / "run", "--overwrite"]
        print("| Clips | `import` | `check` | `eval` | `train`, one epoch |\n|---|---|---|---|---|")
        for copies in (1, 9, 90):
            copied, data = folder / f"source{copies}", folder / f"data{copies}"
            copy_source(source, copies, copied)
            cells = [measure("import", "cad120", copied, "--out", data), measure("check", data)]
            cells += [measure("eval", CHECKPOINT, data), measure(*train, data)]
            print(f"| {1191 * copies:,} | {' | '.join(cells)} |", flush=True)

        # A child's peak starts from its parent's, so the large recordings are made in a process of their own.
        (folder / "features").mkdir()
        if os.fork() == 0:
            for minutes in (6, 60):
                recording = long_recording(folder / "data1", minutes)
                (folder / f"{minutes}.json").write_text(json.dumps(recording))
            size = sum(add_appearance(recording, folder / f"features/{number}.json") for number in range(8))
            print(f"{len(recording['segments'])} segments an hour; {size / 1e9:.0f} GB of features", flush=True)
            os._exit(0)
        os.wait()
        for minutes in (6, 60):
            print(
                f"`predict`, {minutes} minutes: {measure('predict', CHECKPOINT, folder / f'{minutes}.json', '--json')}"
            )
        print(f"`train`, one epoch of eight hours with features: {measure(*train, folder / 'features')}")


if __name__ == "__main__":
    main()
