"""Pretrained and remote models, with one cache and one way onto Dask.

`texts`, `pictures` and `videos` turn content into vectors and objects, and `language` asks a
language model for classes. They take plain strings and files, and know nothing of tables.
"""
