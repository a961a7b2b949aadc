import pandas as pd
import pytest
from made_up import saved

from labelkin import Dataset, InputError


def coco(files, numbers=None):
    """Each picture holds one object, named for its place among `files`."""
    numbers = numbers or range(len(files))
    return {
        "images": [{"id": n, "file_name": name} for n, name in zip(numbers, files, strict=True)],
        "categories": [{"id": 2 * at, "name": f"thing {at}"} for at in range(len(files))],
        "annotations": [{"image_id": n, "category_id": 2 * at} for at, n in enumerate(numbers)],
    }


def found(document, ids, paths=None, **options):
    items = pd.DataFrame({"id": ids, "label": "a", "path": paths})
    name = saved("coco.json", document)
    data = Dataset(items, image=paths and "path", attributes=name, **options)
    assert len(data.encoding.arrays) == len(ids)
    rows = data.sources.attributes[0].frame
    pairs = zip(rows["id"], rows["attribute"], strict=True)
    return {item: thing for item, thing in pairs if item in ids}, " ".join(data.notes)


def test_file_names_beat_numbers_that_match_more_items():
    document = coco(["a.jpg", "b.jpg", "renamed.jpg"], [2, 0, 1])
    things, notes = found(document, ["0", "1", "2"], ["a.jpg", "b.jpg", "c.jpg"])
    assert things == {"0": "thing 0", "1": "thing 1"}
    assert "no picture for 1 item, such as '2'" in notes


def test_numbered_files_beat_numbers():
    assert found(coco(["1.jpg", "2.jpg"], [2, 1]), ["1", "2"])[0] == {
        "1": "thing 0",
        "2": "thing 1",
    }


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        ([r"C:\data\a.jpg", r"C:\data\b.jpg"], ["images/a.jpg", "images/b.jpg"]),
        (["a.jpg", "b.jpg"], [r"images\a.jpg", r"images\b.jpg"]),
        ([r"D:\set\cat\1.jpg", r"D:\set\dog\1.jpg"], ["cat/1.jpg", "dog/1.jpg"]),
        (["a.png", "b.png"], ["a.jpg", "b.jpg"]),
        ([r"set\x.jpg", r"set\y.jpg"], None),
    ],
)
def test_paths_from_any_system(files, paths):
    assert found(coco(files), ["x", "y"], paths)[0] == {"x": "thing 0", "y": "thing 1"}


def test_an_empty_file_is_no_empty_array():
    with pytest.raises(InputError, match="is empty"):
        found("", ["x"])
    assert Dataset(pd.DataFrame({"label": ["a"]}), attributes=saved("none.json", []))


def test_more_pictures_than_items():
    things, notes = found(coco([f"p{n}.jpg" for n in range(20)]), ["p3", "p7"])
    assert things == {"p3": "thing 3", "p7": "thing 7"}
    assert "18 rows of 20" in notes


def test_numbers_serve_where_no_name_matches():
    document = coco(["a.jpg", "b.jpg"], [7, 5])
    things, notes = found(document["annotations"], ["5", "7"], coco_names=saved("n.json", document))
    assert things == {"7": "thing 0", "5": "thing 1"}
    assert "by their COCO ids" in notes
    with pytest.raises(InputError, match="not among the items, such as 'a.jpg'"):
        found(document, ["x", "y"])
