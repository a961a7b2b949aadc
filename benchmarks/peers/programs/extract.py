"""A bare loop over the pictures of items.csv, with the image model and the detector named."""

import sys

import pandas as pd
import torch
import transformers
from PIL import Image

SHORTEST, LONGEST = 320, 800  # the short side at which labelkin detects, so both do the same work

describer, detector = sys.argv[1:]
for_features, for_objects = map(transformers.AutoImageProcessor.from_pretrained, sys.argv[1:])
describe = transformers.AutoModel.from_pretrained(describer)
# DETR's own backbone needs timm. This ResNet-50 gets none of its weights, but does the same work.
config = transformers.AutoConfig.from_pretrained(detector)
config.backbone_config = transformers.ResNetConfig(out_features=["stage4"])
detect = transformers.AutoModelForObjectDetection.from_pretrained(detector, config=config)
with torch.inference_mode():
    for path in pd.read_csv("items.csv")["image"]:
        picture = Image.open(path).convert("RGB")
        describe(**for_features(images=picture, return_tensors="pt"))
        side = min(max(min(picture.size), SHORTEST), LONGEST)
        size = {"shortest_edge": side, "longest_edge": side * 5 // 3}
        detect(**for_objects(images=picture, return_tensors="pt", size=size))
