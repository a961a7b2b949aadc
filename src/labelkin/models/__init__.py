"""Pretrained and remote models, with one cache and one way onto Dask."""
