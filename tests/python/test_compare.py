"""`feedrate compare`. FEEDRATE_TEST_PYTHONS lists other environments' Pythons, colons apart."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pixels import picture
from running import alive, descendants, document, feedrate, members_of, wait_for, write_tar
from torchvision import transforms

import feedrate as package
from feedrate._libraries import LIBRARIES

PYTHONS = [sys.executable, *filter(None, os.environ.get("FEEDRATE_TEST_PYTHONS", "").split(":"))]
BRIEF = ("--size", 32, "--batch-size", 8, "--budget", 1, "--rounds", 2, "--workers", 1)
BRIEF += ("--prefetch", 2)
NORMALIZE = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
FLIP = {"op": "flip", "p": 1.0, "vertical": False}
# Each is the same on every draw, so that pixels can be compared.
JOBS = [
    (
        "float32",
        [
            {"op": "resize", "size": 64},
            {"op": "center_crop", "size": [56, 56]},
            {"op": "normalize", **NORMALIZE},
        ],
        [transforms.Resize(64), transforms.CenterCrop(56)],
    ),
    (
        "uint8",
        [{"op": "random_resized_crop", "size": [48, 48], "scale": [1, 1], "ratio": [1, 1]}, FLIP],
        [transforms.Resize(48), transforms.RandomHorizontalFlip(1)],
    ),
    ("uint8", [{"op": "random_crop", "size": [96, 96], "padding": 0}], []),
]


def python_with(library):
    check = f"from importlib.util import find_spec as f; assert f({LIBRARIES[library].needs[0]!r})"
    for python in PYTHONS:
        if not subprocess.run([python, "-c", check], capture_output=True, check=False).returncode:
            return python
    pytest.skip(f"{library} is not installed")


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_adapter_gives_each_sample_once_as_torchvision_would(library, tmp_path):
    python = python_with(library)
    files = [tmp_path / f"data/{number:02}/a b.jpg" for number in range(24)]
    for number, file in enumerate(files):
        file.parent.mkdir(parents=True)
        picture(96, 96, number).convert("L" if number == 3 else "RGB").save(file, quality=90)
    for number, (dtype, steps, _) in enumerate(JOBS):
        loader = {"data": str(tmp_path / "data"), "transform": steps, "dtype": dtype}
        facts = {
            "loader": loader,
            "batch_size": 8,
            "cores": 2,
            "remote": False,
            "cache_bytes": 10**7,
        }
        cells = [str(cell) for n, f in enumerate(files) for cell in (n, n, 0, 0, f.name, f)]
        Path(f"job{number}").mkdir()
        Path(f"job{number}/listing").write_text("\0".join([json.dumps(facts), *cells]))
    Path("modules").mkdir()
    Path("modules/feedrate").symlink_to(Path(package.__file__).parent)
    subprocess.run(
        [python, Path(__file__).with_name("adapter_epoch.py"), library],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "modules")},
        check=True,
    )

    # FFCV resizes by area. Grain makes the worst of that, and of re-encoding.
    allowed = 7 if library.startswith("ffcv") else 2.5 if library == "feedrate-pack" else 1.5
    for number, (dtype, _, steps) in enumerate(JOBS):
        epoch = np.load(f"job{number}/epoch.npz")
        assert epoch["images"].dtype == dtype
        assert sorted(epoch["labels"]) == list(range(24))
        images = torch.from_numpy(epoch["images"]).float()
        if dtype == "float32":
            mean, std = (torch.tensor(NORMALIZE[name]).view(3, 1, 1) for name in ("mean", "std"))
            images = 255 * (images * std + mean)
        reference = transforms.Compose([*steps, transforms.PILToTensor()])
        for image, label in zip(images, epoch["labels"], strict=True):
            expected = reference(Image.open(files[label]).convert("RGB"))
            assert (image - expected).abs().mean() < allowed, number


def test_libraries_are_tuned_ranked_and_stored(photos):
    (photos / "class0/broken.jpg").write_bytes(b"")
    Path("scratch").mkdir()
    names = ["feedrate", "feedrate-pack", "pillow"]
    compared = document(
        "compare", photos, *BRIEF, "--libraries", ",".join(names), "--scratch", "scratch"
    )

    by_name = {library["name"]: library for library in compared["libraries"]}
    assert sorted(by_name) == names
    rates = [library["samples_per_second"] for library in compared["libraries"]]
    assert rates == sorted(rates, reverse=True)
    for library in compared["libraries"]:
        assert library["interval"][0] <= library["samples_per_second"] <= library["interval"][1]
        assert min(library[n] for n in ("cpu_seconds", "memory_bytes", "first_batch_seconds")) > 0
        assert ("conversion" in library) == (library["name"] == "feedrate-pack")
    ours, pillow = (by_name[name]["samples_per_second"] for name in ("feedrate", "pillow"))
    assert by_name["pillow"]["ratio"]["ratio"] == pytest.approx(pillow / ours)
    assert by_name["feedrate-pack"]["conversion"]["bytes"] > 40 * 512
    assert compared["decoding_alone"]["samples_per_second"] > 0
    assert compared["samples"] == 40
    assert any("broken.jpg" in note for note in compared["notes"])
    assert not list(Path("scratch").iterdir())

    assert {study["study"] for study in document("history")} == {
        library["study"] for library in compared["libraries"]
    }
    feedrate("best", photos, status=3)


def test_shards_are_read_as_they_are_with_a_model(photos):
    Image.new("I;16", (40, 40), 999).save(photos / "class0/deep.png")
    write_tar("$(touch run) |.tar", members_of(photos))
    text = feedrate(
        "compare", "$(touch run) |.tar", *BRIEF, "--libraries", "webdataset", "--model", "small"
    ).stdout
    assert "On the files as they are, only WebDataset ran" in text
    assert re.search(r"WebDataset .* [MG]iB", text)
    assert not Path("run").exists()


def test_a_library_that_fails_in_another_python_is_reported(photos):
    Path("site/squirrel").mkdir(parents=True)
    Path("site/squirrel/__init__.py").write_text("raise OSError('no such device')")
    Path("python").write_text(f'#!/bin/sh\nPYTHONPATH={Path.cwd()}/site exec {sys.executable} "$@"')
    Path("python").chmod(0o755)
    run = feedrate("compare", photos, "--libraries", "squirrel", "--python", "./python", status=1)
    assert "squirrel did not run: OSError: no such device" in run.stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--libraries", "torch"), "there is no library 'torch'; they are feedrate,"),
        (("--python", "/bin/false"), "cannot use the Python /bin/false"),
        (("--batch-size", "8,16"), "one batch size"),
        (("--workers", "0..2"), "give numbers from 1"),
        (("--scratch", "photos"), "inside the data set"),
        (("--scratch", "absent"), "cannot be written to"),
    ],
)
def test_wrong_flags_are_refused_before_any_probe(photos, flags, cause):
    assert cause in feedrate("compare", photos, *flags, status=2).stderr


def test_an_interrupt_leaves_no_process_and_no_converted_data(photos):
    Path("scratch").mkdir()
    command = ["feedrate", "compare", photos, "--libraries", "webdataset", "--scratch", "scratch"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: list(Path("scratch").glob("*/*/*.tar")))
        started = descendants(process.pid)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 143
    assert not list(Path("scratch").iterdir())
    wait_for(lambda: not any(map(alive, started)))
