"""Writes crates/import/tests/fixtures: one made-up scene in every format, by Python's own writers.

A left hand of 20 by 40 pixels moves right by 4 a frame, for three frames, in a picture of 100 by 80.
"""

import json
import pickle
import struct
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parent.parent / "crates/import/tests/fixtures"
LEFTS = [10, 14, 18]
VIDEO = "P01_11"


def write(name: str, content: object) -> Path:
    path = ROOT / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def corners(left: float) -> list[list[float]]:
    return [[left, 20], [left + 20, 20], [left + 20, 60], [left, 60]]


def tools() -> None:
    box = '<box frame="{}" outside="0" xtl="{}" ytl="20" xbr="{}" ybr="60"/>\n'
    size = "<stop_frame>2</stop_frame><original_size><width>100</width><height>80</height></original_size>"
    track = f'<track id="0" label="left hand">\n{box.format(0, 10, 30)}{box.format(2, 18, 38)}</track>'
    write("cvat/clip.xml", f"<annotations><meta><task>{size}</task></meta>\n{track}</annotations>\n")

    keys = [{"frame": n + 1, "x": LEFTS[n], "y": 25, "width": 20, "height": 50, "enabled": True} for n in (0, 2)]
    value = {"labels": ["left hand"], "framesCount": 3, "duration": 0.1, "sequence": keys}
    result = [{"type": "videorectangle", "value": value}]
    write("label-studio/export.json", [{"data": {"video": "/data/clip.mp4"}, "annotations": [{"result": result}]}])

    write("mot/clip.txt", "".join(f"{n + 1},1,{x},20,20,40,1,1,1\n" for n, x in enumerate(LEFTS)))
    rows = "".join(f"{n},a,left hand,{x},20,{x + 20},60\n" for n, x in enumerate(LEFTS))
    write("csv/clip.csv", "frame,id,category,left,top,right,bottom\n" + rows)

    runs = [18 * 80 + 20] + [40] * 39 + [20 + 62 * 80]
    outlines = [[np.ravel(corners(x)).tolist()] for x in LEFTS[:2]]
    video = {"id": 1, "width": 100, "height": 80, "file_names": [f"clip/{n}.jpg" for n in range(3)]}
    masks = {"video_id": 1, "category_id": 1, "segmentations": [*outlines, {"size": [80, 100], "counts": runs}]}
    write("coco/vis.json", {"videos": [video], "categories": [{"id": 1, "name": "left hand"}], "annotations": [masks]})

    for n, x in enumerate(LEFTS):
        write(f"yolo/clip_{n + 1}.txt", f"0 {(x + 10) / 100} 0.5 0.2 0.5 7\n")
        pixels = np.zeros((80, 100), np.uint8)
        pixels[20:60, x : x + 20] = 1
        picture = Image.fromarray(pixels)
        # Palettes of these lengths give 1, 4 and 8 bits a pixel.
        picture.putpalette([200] * 3 * [2, 16, 256][n])
        picture.save(write(f"davis/clip/{n:05}.png", b""))


def field(number: int, value: float | bytes) -> bytes:
    """Of a protobuf message."""
    if isinstance(value, bytes):
        return bytes([8 * number + 2, len(value)]) + value
    return bytes([8 * number + 5]) + struct.pack("<f", value)


def epic() -> None:
    for kind in ("visor", "epic-boxes"):
        write(f"{kind}/EPIC_100_verb_classes.csv", "id,key\n0,take\n")
        write(f"{kind}/EPIC_100_noun_classes.csv", "id,key\n0,board:chopping\n")
        header = "video_id,start_frame,stop_frame,verb,verb_class,noun_class"
        write(f"{kind}/EPIC_100_train.csv", f"{header}\n{VIDEO},1,3,take-from,0,0\n")
    hole = [[20, 30], [24, 30], [24, 34], [20, 34]]
    frames = [
        {
            "image": {"name": f"{VIDEO}_frame_{n + 1:010}.jpg"},
            "annotations": [{"name": "left hand", "segments": [corners(x), hole]}],
        }
        for n, x in enumerate(LEFTS)
    ]
    write(f"visor/{VIDEO}.json", {"video_annotations": frames[::-1]})
    boxes = [[x / 1920, 20 / 1080, (x + 20) / 1920, 60 / 1080] for x in LEFTS]
    sides = [b"".join(field(n + 1, side) for n, side in enumerate(box)) for box in boxes]
    write(f"epic-boxes/{VIDEO}.pkl", pickle.dumps([field(3, field(1, it) + field(2, 0.9)) for it in sides], 4))


def other_sets() -> None:
    write("assembly101/train.csv", "video,start_frame,end_frame,action_cls\nclip/C10404_rgb.mp4,0,1,clap hand\n")
    centres = [np.mean(corners(x), axis=0) for x in LEFTS]
    points = [((np.array(corners(x)) - it) / 1.15 + it).tolist() for x, it in zip(LEFTS, centres, strict=True)]
    write("assembly101/landmarks2D/clip.json", {n: {"C10404:rgb": {"0": it}} for n, it in enumerate(points)})

    hand = {"category": "hand", "standard_category": "hand"}
    sides = [{"x1": x, "y1": 20, "x2": x + 20, "y2": 60} for x in LEFTS]
    frames = [{"name": f"4/{n + 1:04}.jpg", "labels": [{"box2d": it, **hand}]} for n, it in enumerate(sides)]
    write("something-else/bounding_box_part1.json", {"4": frames})
    write("something-else/train.json", [{"id": "4", "template": "Putting [something] next to [something]"}])

    write("h2o/action_train.txt", "id path action_label start_act end_act\n1 clip 23 0 2\n")
    write("h2o/clip/cam4/cam_intrinsics.txt", "10 10 50 40 100 80")
    for n, x in enumerate(LEFTS):
        joints = [[(u - 50) / 5, (v - 40) / 5, 2] for u, v in (corners(x) * 6)[:21]]
        write(f"h2o/clip/cam4/hand_pose/{n:06}.txt", " ".join(map(str, [1, *np.ravel(joints), *[0] * 64])))


def skeletons() -> None:
    """Joint j of frame n is at x = n + j / 4 and y = 2 j."""

    def pose(n: int, joints: int) -> list[list[float]]:
        return [[n + j / 4, 2 * j] for j in range(joints)]

    def body(name: int, n: int) -> str:
        return f"{name} 0\n25\n" + "".join(f"{x} {y} 3 0\n" for x, y in pose(n, 25))

    # The two ids are one number as floats, and the second is a ghost.
    frames = [f"2\n{body(2**56, n)}{body(2**56 + 1, n)}" if n < 2 else f"1\n{body(2**56, n)}" for n in range(12)]
    write("ntu/S001C002P003R001A004.skeleton", "12\n" + "".join(frames))

    people = [[{"pose": (np.array(pose(n, 18)) / [340, 256]).ravel().tolist(), "score": [1] * 18}] for n in range(3)]
    data = [{"frame_index": n + 1, "skeleton": it} for n, it in enumerate(people)]
    write("kinetics/kinetics_val/clip.json", {"data": data, "label": "waving"})

    keypoints = np.array([[pose(n, 17) for n in range(3)]])
    for protocol, kind, order in [(2, "<f2", "C"), (4, "<f4", "F"), (5, "<f8", "C")]:
        array = np.asfortranarray(keypoints, kind) if order == "F" else keypoints.astype(kind)
        clip = {"frame_dir": f"clip{protocol}", "label": np.int64(3), "img_shape": (80, 100), "keypoint": array}
        split = {"xsub_train": [f"clip{protocol}"], "xsub_val": []}
        write(f"pyskl/{protocol}.pkl", pickle.dumps({"split": split, "annotations": [clip]}, protocol))


if __name__ == "__main__":
    tools()
    epic()
    other_sets()
    skeletons()
