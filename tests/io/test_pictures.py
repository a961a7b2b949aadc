from pathlib import Path

import pytest

from labelkin import InputError
from labelkin.io.pictures import is_picture_folder, list_folder


def made(*names):
    for name in names:
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Path("photos", name).touch()
    return Path("photos")


def test_a_label_is_the_first_subfolder_and_clutter_is_passed_over():
    clutter = ["cat/Thumbs.db", "cat/._a.jpg", ".cache/b.png", "__MACOSX/cat/a.jpg", "notes.txt"]
    folder = made("cat/a.JPG", "dog/2024/b.png", "loose.webp", "007/c.jpg/d.png", *clutter)
    assert list_folder(folder).to_numpy().tolist() == [
        ["007/c.jpg/d.png", "007", "photos/007/c.jpg/d.png"],
        ["cat/a.JPG", "cat", "photos/cat/a.JPG"],
        ["dog/2024/b.png", "dog", "photos/dog/2024/b.png"],
        ["loose.webp", "", "photos/loose.webp"],
    ]


def test_splits_are_not_taken_for_classes():
    items = list_folder(made("train/cat/a.jpg", "Val/dog/b.jpg", "test/c.jpg"))
    assert items[["split", "label"]].to_numpy().tolist() == [
        ["Val", "dog"],
        ["test", ""],
        ["train", "cat"],
    ]


def test_links_to_folders_are_followed_but_not_in_circles():
    folder = made(".store/a.jpg", "train/dog/b.jpg")
    (folder / "train/cat").symlink_to("../.store")
    (folder / "train/dog/up").symlink_to("..")
    assert list(list_folder(folder)["id"]) == ["train/cat/a.jpg", "train/dog/b.jpg"]


def test_a_train_can_be_a_class():
    assert list(list_folder(made("train/red/a.jpg", "bus/b.jpg"))["label"]) == ["bus", "train"]


def test_a_table_in_parts_is_no_folder_of_pictures():
    assert not is_picture_folder(made("notes.txt"))
    with pytest.raises(InputError, match="holds no image files"):
        list_folder(Path("photos"))
    assert is_picture_folder(made("cat/a.jpg"))
    assert not is_picture_folder("photos/cat/a.jpg")
    assert not is_picture_folder(made("data/part-0.parquet"))
