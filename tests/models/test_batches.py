"""The running of a model over many inputs, with plain functions in the model's place."""

import threading

import pytest

from labelkin import InputError
from labelkin.models.batches import Cache, Fault, cache_folder, compute, in_background, in_batches


def test_a_stopped_run_resumes_and_faults_are_tried_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    inputs, seen = {bytes([number]): number for number in range(7)}, []

    def work(numbers):
        for number in numbers:
            seen.append(number)
            if seen == [0, 1, 2, 3, 4]:
                raise KeyboardInterrupt
            yield Fault("odd one") if number == 1 else b"x" * number

    def run(model="first"):
        return compute(work, inputs, Cache("test", model), "Testing", chunk=2, scheduler=None)

    with pytest.raises(KeyboardInterrupt):
        run()
    found = run()
    assert seen[5:] == [1, 4, 5, 6]
    assert [found[key] for key in inputs] == [
        b"",
        Fault("odd one"),
        *(b"x" * n for n in range(2, 7)),
    ]
    assert run("second") == found
    assert seen[9:] == list(range(7))
    assert {
        path.stat().st_mode & 0o077 for path in [cache_folder(), *cache_folder().iterdir()]
    } == {0}


def test_a_batch_that_does_not_fit_is_halved_and_stays_small():
    sizes = []

    def network(batch):
        sizes.append(len(batch))
        if sum(batch) > 20:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return [-number for number in batch]

    numbers = [1] * 8 + [9] * 9
    assert list(in_batches(network, iter(numbers), 8)) == [-number for number in numbers]
    assert sizes == [8, 8, 4, 2, 2, 2, 2, 1]
    with pytest.raises(InputError, match="too little free memory"):
        list(in_batches(network, [1, 1, 99], 8))


def test_another_error_is_not_taken_for_lack_of_memory():
    def network(batch):
        raise RuntimeError("shapes do not match")

    with pytest.raises(RuntimeError, match="shapes"):
        list(in_batches(network, [1, 2], 2))


def test_background_work_runs_ahead_of_the_reader_but_not_far():
    started, fourth = [], threading.Event()

    def square(number):
        started.append(number)
        if number == 3:
            fourth.set()
        return number**2

    results = in_background(square, range(50), ahead=3, threads=2)
    assert next(results) == 0
    assert fourth.wait(60)
    assert max(started) == 3
    assert list(results) == [number**2 for number in range(1, 50)]
