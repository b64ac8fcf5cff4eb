"""Transforms against torchvision's on Pillow images."""

import io

import numpy as np
import pytest
import torch
from PIL import Image
from pixels import LoadError, difference, encoded, load, load_files, picture
from torchvision import datasets, transforms

EVAL = [{"op": "resize", "size": 256}, {"op": "center_crop", "size": 224}]
THEIR_EVAL = transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224)])
STEPS = [
    ({"op": "resize", "size": 37}, transforms.Resize(37)),
    ({"op": "resize", "size": [50, 131]}, transforms.Resize((50, 131))),
    ({"op": "center_crop", "size": [20, 33]}, transforms.CenterCrop((20, 33))),
    ({"op": "center_crop", "size": [75, 44]}, transforms.CenterCrop((75, 44))),
    ({"op": "flip", "p": 1}, transforms.RandomHorizontalFlip(1)),
    ({"op": "flip", "p": 1, "vertical": True}, transforms.RandomVerticalFlip(1)),
]


@pytest.mark.parametrize("seed", range(16))
def test_any_chain_of_geometry(seed):
    chain = [STEPS[i] for i in np.random.default_rng(seed).integers(len(STEPS), size=4)]
    [ours] = load_files([encoded(picture(), "PNG")], [step for step, _ in chain])
    theirs = transforms.Compose([step for _, step in chain])(picture())
    assert difference(ours, theirs).max() <= 2


def test_eval_on_large_small_and_narrow_jpegs():
    sizes = [(500, 375), (333, 500), (31, 17), (1031, 1400), (2403, 2101), (4100, 4111), (3000, 90)]
    files = [encoded(picture(*size), "JPEG", quality=90) for size in sizes]
    for file, ours in zip(files, load_files(files, EVAL), strict=True):
        assert difference(ours, THEIR_EVAL(Image.open(io.BytesIO(file)))).mean() < 1


def test_normalize():
    mean, std = [0.1, 0.5, 0.7], [0.2, 0.3, 0.9]
    step = [{"op": "normalize", "mean": mean, "std": std}]
    [ours] = load_files([encoded(picture(), "PNG")], step, dtype="float32")
    theirs = transforms.Normalize(mean, std)(transforms.ToTensor()(picture()))
    assert difference(ours, theirs.permute(1, 2, 0)).max() < 1e-5


def ramp(width, height):
    """Red and green give each pixel's place."""
    x, y = np.meshgrid(np.linspace(1, 255, width), np.linspace(1, 255, height))
    return Image.fromarray(np.dstack([x, y, np.full_like(x, 90)]).astype(np.uint8))


def erasing(**options):
    steps = [transforms.PILToTensor(), transforms.RandomErasing(**options), transforms.ToPILImage()]
    return transforms.Compose(steps)


def features(image):
    levels = np.asarray(image, dtype=float)
    black = levels.sum(2) == 0
    places = [*levels[0, 0, :2], *levels[-1, -1, :2], *(levels[-1, -1, :2] - levels[0, 0, :2])]
    return [*places, *levels.mean((0, 1)), levels.std(), black.any(0).sum(), black.any(1).sum()]


def ks_distance(one, other):
    """Kolmogorov-Smirnov, forgiving a level and a half of rounding."""
    one, other = np.sort(one), np.sort(other)
    ahead = [
        np.searchsorted(a, a, "right") - np.searchsorted(b, a + 1.5, "right")
        for a, b in ((one, other), (other, one))
    ]
    return np.max(ahead) / len(one)


@pytest.mark.parametrize(
    ("ours", "theirs", "size"),
    [
        ({"op": "random_resized_crop", "size": 32}, transforms.RandomResizedCrop(32), (120, 80)),
        ({"op": "random_resized_crop", "size": 32}, transforms.RandomResizedCrop(32), (250, 20)),
        ({"op": "random_crop", "size": 32, "padding": 4}, transforms.RandomCrop(32, 4), (32, 36)),
        ({"op": "flip", "p": 0.3}, transforms.RandomHorizontalFlip(0.3), (32, 32)),
        (
            {"op": "cutout", "p": 0.8, "ratio": [0.3, 1.5]},
            erasing(p=0.8, ratio=(0.3, 1.5)),
            (48, 32),
        ),
        (
            {
                "op": "color_jitter",
                "brightness": 0.4,
                "contrast": 0.5,
                "saturation": 0.6,
                "hue": 0.1,
            },
            transforms.ColorJitter(0.4, 0.5, 0.6, 0.1),
            (32, 32),
        ),
    ],
)
def test_random_transforms_have_torchvisions_distribution(ours, theirs, size):
    draws = 1500
    torch.manual_seed(0)
    image = ramp(*size)
    our_draws = np.array(
        [features(x) for x in load_files([encoded(image, "PNG")], [ours], epochs=draws)]
    )
    their_draws = np.array([features(theirs(image)) for _ in range(draws)])
    assert max(map(ks_distance, our_draws.T, their_draws.T)) < 0.08


def test_cutout_after_normalize_is_zero():
    steps = [{"op": "normalize"}, {"op": "cutout", "p": 1, "scale": [0.25, 0.25], "ratio": [1, 1]}]
    [ours] = load_files(
        [encoded(Image.new("RGB", (40, 40), "white"), "PNG")], steps, dtype="float32"
    )
    assert (np.abs(ours) < 0.01).all(2).sum() == 400


def test_one_odd_size_among_many_is_never_skipped():
    files = [encoded(picture(8, 8), "PNG")] * 200 + [encoded(picture(9, 8), "PNG")]
    with pytest.raises(LoadError, match="needs one size"):
        load_files(files, skip_bad_files=True)


def test_eval_on_real_photos(outside_data):
    theirs = datasets.ImageFolder(outside_data / "photos", THEIR_EVAL)
    images, labels = load(outside_data / "photos", EVAL)
    assert labels == theirs.targets
    means = [
        difference(ours, image).mean() for ours, (image, _) in zip(images, theirs, strict=True)
    ]
    print(f"mean {np.mean(means):.3f}, worst {max(means):.3f}")
    assert max(means) < 1


@pytest.mark.filterwarnings("ignore:Palette images")
def test_eval_on_real_files_of_many_kinds(outside_data):
    files = {path.name: path.read_bytes() for path in (outside_data / "images").iterdir()}
    for name, cause in (
        ("pillow-truncated_jpeg.jpg", "truncated"),
        ("turbo-monkey12.jpg", "12-bit"),
    ):
        with pytest.raises(LoadError, match=cause):
            load_files([files.pop(name)], EVAL)
    means = {}
    for name, ours in zip(files, load_files(files.values(), EVAL), strict=True):
        image = Image.open(io.BytesIO(files[name]))
        if image.mode == "I;16":
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        means[name] = difference(ours, THEIR_EVAL(image.convert("RGB"))).mean()
    print(f"worst {max(means.values()):.3f}")
    assert {name: mean for name, mean in means.items() if mean >= 1} == {}
