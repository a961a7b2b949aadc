"""Features and objects from images and video, by pretrained models."""
