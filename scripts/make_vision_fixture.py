"""Writes what transformers' SAM 2.1 and timm's ResNet-50 make of a drawn video, for crates/vision/src/sam/tests.rs.

python scripts/make_vision_fixture.py
"""

from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from transformers import Sam2VideoConfig, Sam2VideoInferenceSession, Sam2VideoModel

OUT = Path(__file__).resolve().parents[1] / "crates/vision/tests/fixtures/reference.safetensors"
MODEL = "facebook/sam2.1-hiera-tiny"
SIDE, FRAMES, STRIDE = 256, 9, 53


def picture(frame: int) -> np.ndarray:
    y, x = np.mgrid[:SIDE, :SIDE]
    pixels = np.stack([100 + x // 8, 140 + y // 8, 110 + (x * 7 + y * 13) % 9], -1)
    pixels[170:230, 150:220] = [20, 60, 200]
    disc = ((x - 70 - 8 * frame) ** 2 + (y - 90 - 4 * frame) ** 2 < 1600) & (frame != 3)
    pixels[disc] = np.stack([220 + 0 * x, 40 + y // 8 % 2 * 30, 30 + 0 * x], -1)[disc]
    return pixels.astype(np.uint8)


def standardised(pixels: np.ndarray) -> torch.Tensor:
    return torch.tensor((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(2, 0, 1)


def prompt(session: Sam2VideoInferenceSession, frame: int, points: list[list[int]], labels: list[int]) -> None:
    given = {"point_coords": torch.tensor([[points]]).float(), "point_labels": torch.tensor([[labels]]).int()}
    session.add_point_inputs(session.obj_id_to_idx(0), frame, given)
    session.obj_with_new_inputs = [0]


def sam() -> dict[str, torch.Tensor]:
    config = Sam2VideoConfig.from_pretrained(MODEL)
    config.image_size = config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // part] * 2 for part in (4, 8, 16)]
    config.memory_attention_rope_feat_sizes = [SIDE // 16] * 2
    model = Sam2VideoModel.from_pretrained(MODEL, config=config).eval()
    frames = [standardised(picture(frame)) for frame in range(FRAMES)]
    maps = model.get_image_features(frames[0][None]).fpn_hidden_states
    found = dict(zip(["quarter", "eighth", "sixteenth"], maps, strict=True))

    session = Sam2VideoInferenceSession(dtype=torch.float32)
    prompt(session, 0, [[180, 200]], [1])
    found["click"] = model(session, 0, frames[0]).pred_masks

    latest: dict[str, torch.Tensor] = {}
    model.memory_encoder.register_forward_hook(lambda _, __, out: latest.update(memory=out[0].permute(0, 2, 3, 1)))
    model.memory_attention.register_forward_hook(lambda _, __, out: latest.update(informed=out))
    session = Sam2VideoInferenceSession(dtype=torch.float32)
    prompt(session, 0, [[28, 48], [112, 132]], [2, 3])
    found["mask 0"] = model(session, 0, frames[0]).pred_masks
    found["pointer"], found["memory"] = session.get_output(0, 0, "object_pointer"), latest["memory"]
    for number in range(1, FRAMES):
        masks = model(session, number, frames[number]).pred_masks
        if number == 6:
            prompt(session, number, [[110, 140]], [0])
            masks = model(session, number, frames[number]).pred_masks
        found[f"mask {number}"], found[f"informed {number}"] = masks, latest["informed"]
    return {name: values.flatten()[::STRIDE].clone() for name, values in found.items()}


def resnet() -> dict[str, torch.Tensor]:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True, num_classes=0).eval()
    crops = {"appearance": (10, 20, 234, 244), "appearance of a crop": (20, 40, 120, 200)}
    whole = Image.fromarray(picture(0))
    pixels = {name: np.array(whole.crop(box).resize((224, 224), Image.BICUBIC)) for name, box in crops.items()}
    return {name: model(standardised(crop)[None])[0] for name, crop in pixels.items()}


if __name__ == "__main__":
    with torch.no_grad():
        save_file(sam() | resnet(), OUT)
