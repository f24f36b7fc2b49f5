"""Tracks a video's prompts with Hugging Face transformers: the witness and the peer of `hypergrasp extract`.

    python scripts/sam2_transformers.py VIDEO PROMPTS OUT.json [--threads N]

The prompts must be boxes at frame 0. It looks at 16 frames, as `extract` does in a short video.
"""

import argparse
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import torch
from pycocotools import mask as coco
from transformers import Sam2VideoModel, Sam2VideoProcessor

MODEL = "facebook/sam2.1-hiera-tiny"
STEPS = 16
LEAST_PIXELS = 200


def decode(video: Path) -> np.ndarray:
    probe = ["ffprobe", "-v", "error", "-select_streams", "v:0", "-show_entries", "stream=width,height", "-of", "json"]
    stream = json.loads(subprocess.check_output([*probe, video]))["streams"][0]
    raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", video, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"])
    return np.frombuffer(raw, np.uint8).reshape(-1, stream["height"], stream["width"], 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("video", "prompts", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    prompts, frames = json.loads(args.prompts.read_text()), decode(args.video)
    observed = [round(step * (len(frames) - 1) / (STEPS - 1)) for step in range(STEPS)]
    model, processor = Sam2VideoModel.from_pretrained(MODEL).eval(), Sam2VideoProcessor.from_pretrained(MODEL)

    start, size = time.perf_counter(), list(frames.shape[1:3])
    session = processor.init_video_session(video=frames[observed])
    boxes = [[prompt["box"] for prompt in prompts]]
    processor.add_inputs_to_inference_session(session, 0, list(range(len(prompts))), input_boxes=boxes)
    tracks = [{"category": prompt["category"], "frames": [], "masks": []} for prompt in prompts]
    with torch.inference_mode():
        for output in model.propagate_in_video_iterator(session, start_frame_idx=0):
            masks = processor.post_process_masks([output.pred_masks], [size])[0][:, 0].numpy()
            for track, mask in zip(tracks, masks, strict=True):
                if mask.sum() >= LEAST_PIXELS:
                    track["frames"].append(observed[output.frame_idx])
                    counts = coco.encode(np.asfortranarray(mask.astype(np.uint8)))["counts"].decode()
                    track["masks"].append({"size": size, "counts": counts})
    args.out.write_text(json.dumps({"seconds": time.perf_counter() - start, "observed": observed, "tracks": tracks}))


if __name__ == "__main__":
    main()
