"""Rewrites each labelled segment as a visitor might upload it, to measure a checkpoint outside its comfort.

    python scripts/as_uploads.py OUT TRACKS...

A clip is cut loosely, at a low frame rate, with no head and with unknown names. Boxes only.
"""

import argparse
import json
import random
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("tracks", type=Path, nargs="+")
    args = parser.parse_args()
    args.out.mkdir()
    rng = random.Random(13)
    for path in args.tracks:
        recording = json.loads(path.read_text())
        for number, segment in enumerate(recording["segments"]):
            length = segment["end"] - segment["start"]
            start = max(0, segment["start"] - round(rng.uniform(0, 0.3) * length))
            end = min(recording["length"], segment["end"] + round(rng.uniform(0, 0.3) * length))
            observed = range(start, end, 3)
            tracks = []
            for track in recording["tracks"]:
                kept = [
                    (frame, box)
                    for frame, box in zip(track["frames"], track["boxes"], strict=True)
                    if frame in observed
                ]
                category = track["category"] if "hand" in track["category"] else "thing"
                if kept and track["category"] != "head":
                    frames, boxes = zip(*kept, strict=True)
                    tracks.append({"id": track["id"], "category": category, "frames": frames, "boxes": boxes})
            cut = {"tracks": tracks, "observed": list(observed), "segments": [segment | {"start": start, "end": end}]}
            (args.out / f"{number}-{path.name}").write_text(json.dumps(recording | cut | {"split": "test"}))


if __name__ == "__main__":
    main()
