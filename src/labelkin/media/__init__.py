"""Features and objects from images, video and text, by pretrained models."""
