import gzip
import io
import json
import os
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from pixels import picture
from running import document, epochs, members_of, python, wait_for, write_tar
from running import feedrate as cli

import feedrate


def by_webdataset(shards):
    webdataset = pytest.importorskip("webdataset")
    return list(webdataset.WebDataset(list(map(str, shards)), shardshuffle=False))


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("ending", ["tar", "tar.gz", "tgz"])
def test_every_dialect_gives_the_batches_of_the_folder(photos, dialect, ending):
    deep = "./v1.0/" + "é" * 60 + "/"
    members = [(deep + name.upper(), content) for name, content in members_of(photos)]
    Path("shards").mkdir()
    for number in range(4):
        part = members[20 * number : 20 * number + 20]
        mode = "w" if ending == "tar" else "w:gz"
        write_tar(f"shards/{number:02}.{ending}", part, mode, format=dialect)
    expected = epochs(photos, 2)
    for data in (
        "shards",
        f"shards/*.{ending}",
        f"shards/{{00..03}}.{ending}",
        "shards/0{0,[1-3].*}*",
    ):
        assert epochs(data, 2) == expected, data


def test_members_are_grouped_at_the_first_dot(photos, capsys):
    image = next(photos.glob("*/*")).read_bytes()
    members = [
        ("a.mask.png", b""),
        ("._a.jpg", b""),
        ("a.jpg", image),
        ("b.left.jpg", image),
        ("b.json", '{"label": 4, "caption": "from JSON", "score": NaN}'),
        ("c.cls", "1"),
        ("a.cls", " 7\n"),
        ("a.txt", "a caption\n"),
    ]
    write_tar("s.tar", members)
    samples = feedrate.Loader("s.tar").dataset
    shard = os.path.abspath("s.tar")
    assert list(samples) == [(f"{shard}/a.jpg", 7), (f"{shard}/b.left.jpg", 4)]
    assert [samples.captions(i) for i in (0, 1)] == [["a caption"], ["from JSON"]]
    notes = capsys.readouterr().err
    assert all(name in notes for name in ("a.mask.png", "._a.jpg", "c.cls"))


def test_a_real_shard_agrees_with_webdataset(outside_data):
    theirs = by_webdataset([outside_data / "webdataset/sample.tgz"])
    loader = feedrate.Loader(
        outside_data / "webdataset", 1, transform=None, dtype="uint8", shuffle=False
    )
    for (images, labels), sample in zip(loader, theirs, strict=True):
        assert labels.item() == int(sample["cls"])
        pixels = np.asarray(Image.open(io.BytesIO(sample["png"])).convert("RGB"))
        assert np.array_equal(images[0].permute(1, 2, 0), pixels)


def test_a_shard_that_is_damaged_missing_or_changed_is_an_error(photos):
    write_tar("0.tar", members_of(photos))
    whole = Path("0.tar").read_bytes()
    with tarfile.open("0.tar") as tar:
        border = tar.getmembers()[10].offset
    zipped = gzip.compress(whole)
    flipped = zipped[:9000] + bytes([zipped[9000] ^ 1]) + zipped[9001:]
    holed = whole[:border].ljust(len(whole), b"\0")
    for content in (
        whole[:9000],
        whole[:border],
        holed,
        zipped[:-9],
        flipped,
        b"<html>" * 200,
        b"",
    ):
        Path("bad.tar").write_bytes(content)
        with pytest.raises(ValueError, match=r"cannot use the shard .*bad\.tar"):
            feedrate.Loader("bad.tar")
    with pytest.raises(ValueError, match=r"1\.tar: No such file"):
        feedrate.Loader("{0..1}.tar")
    loader = feedrate.Loader("0.tar", 4, size=8)
    next(iter(loader))
    write_tar("0.tar", reversed(list(members_of(photos))))
    with pytest.raises(RuntimeError, match="changed after the data was opened"):
        list(loader)


def test_gzip_is_inflated_once_within_the_caches_bound(photos):
    def copies():
        files = Path(os.environ["XDG_CACHE_HOME"]).glob("feedrate/data/*/*.tar")
        return {file: file.stat().st_mtime_ns for file in files}

    write_tar("s.tgz", members_of(photos), "w:gz")
    with pytest.raises(RuntimeError, match="disk cache"):
        feedrate.Loader("s.tgz", disk_cache=20_000)
    expected = epochs("s.tgz")
    before = copies()
    assert epochs("s.tgz", classes=["0", "1", "2"]) == expected
    assert copies() == before
    next(iter(before)).unlink()
    assert epochs("s.tgz") == expected
    write_tar("s.tgz", list(members_of(photos))[:8], "w:gz")
    assert len(feedrate.Loader("s.tgz").dataset) == 4
    assert len(copies()) == 1


def test_two_thousand_shards_need_few_descriptors_and_three_feed_eight_ranks(photos):
    members = list(members_of(photos))
    for number in range(2000):
        write_tar(f"{number:04}.tar", members[:2])
    script = """
        import feedrate, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        print(sum(len(labels) for _, labels in feedrate.Loader("*.tar", size=8)))
    """
    assert python(script) == "2000\n"
    for number in range(3):
        write_tar(f"{number}.tar", members[26 * number : 26 * number + 26])
    ranks = [
        [
            ids
            for *_, ids in feedrate.Loader(
                "?.tar", 2, size=8, with_ids=True, rank=rank, world_size=8
            )
        ]
        for rank in range(8)
    ]
    assert {len(batches) for batches in ranks} == {3}
    assert sorted(torch.cat([ids for rank in ranks for ids in rank]).tolist()) == list(range(39))


def test_a_pack_holds_the_same_bytes_mixed_and_webdataset_reads_it(photos):
    assert document("pack", photos, "out", "--shard-samples", 15)["shards"] == 3
    files = sorted(photos.glob("*/*"))
    shards = sorted(Path("out").glob("*.tar"))
    theirs = by_webdataset(shards)
    assert sorted((each["__key__"], each["jpg"], each["cls"].decode()) for each in theirs) == [
        (f"{number:08}", file.read_bytes(), file.parent.name[-1])
        for number, file in enumerate(files)
    ]
    assert all(len({each["cls"] for each in by_webdataset([shard])}) == 3 for shard in shards)
    for data in ("out", "out/shard-000001.tar"):
        assert feedrate.Loader(data).classes == ["class0", "class1", "class2"]
    indexed = epochs("out")
    cli(
        "pack",
        photos,
        "again",
        "--shard-samples",
        15,
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    assert all(
        file.read_bytes() == Path("again", file.name).read_bytes() for file in Path("out").iterdir()
    )

    Path("again/feedrate-index.jsonl").unlink()
    assert epochs("again") == indexed
    shards[2].write_bytes(shards[1].read_bytes())
    assert "changed after packing" in cli("scan", "out", status=2).stderr
    shards[2].unlink()
    assert shards[2].name in cli("scan", "out", status=2).stderr


def test_a_pack_keeps_captions_and_columns(photos):
    rows = [
        f"{file},caption {i},{i % 2},https://host/a?sig=hush"
        for i, file in enumerate(sorted(photos.glob("*/*")))
    ]
    Path("m.csv").write_text("\n".join(["path,caption,odd,source", *rows]))
    cli("pack", "m.csv", "out", "--no-shuffle")
    assert epochs("out", where="odd=1") == epochs("m.csv", where="odd=1")
    assert by_webdataset(["out/shard-000000.tar"])[5]["txt"] == b"caption 5"
    written = [file for file in Path().rglob("*") if file.is_file() and file.name != "m.csv"]
    assert not any(b"hush" in file.read_bytes() for file in written)


def test_max_side_shrinks_only_larger_images_and_keeps_their_orientation():
    Path("data/a").mkdir(parents=True)
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(400, 300, 1).save("data/a/large.png", exif=turned)
    picture(400, 300, 1).save("data/a/large.jpg", exif=turned, quality=95)
    picture(90, 60, 2).save("data/a/small.png")
    assert document("pack", "data", "out", "--max-side", 100, "--no-shuffle")["shrunk"] == 2
    large, _, small = by_webdataset(["out/shard-000000.tar"])
    assert small["png"] == Path("data/a/small.png").read_bytes()
    image = Image.open(io.BytesIO(large["jpg"]))
    assert (image.size, image.getexif()[0x0112]) == ((100, 75), 6)
    Image.open("data/a/large.jpg").resize((100, 75), Image.BILINEAR).save("ref.jpg", quality=90)
    assert np.abs(np.asarray(image, float) - np.asarray(Image.open("ref.jpg"))).mean() < 4


def test_recompress_keeps_each_size_and_whichever_file_is_smaller():
    Path("data/a").mkdir(parents=True)
    picture(90, 60, 1).save("data/a/fine.png")
    picture(90, 60, 1).save("data/a/rough.jpg", quality=30)
    assert document("pack", "data", "out", "--recompress", "--no-shuffle")["shrunk"] == 1
    fine, rough = by_webdataset(["out/shard-000000.tar"])
    assert rough["jpg"] == Path("data/a/rough.jpg").read_bytes()
    picture(90, 60, 1).save("ref.jpg", quality=90)
    assert np.array_equal(Image.open(io.BytesIO(fine["jpg"])), Image.open("ref.jpg"))
    assert "--recompress" in cli("pack", "data", "other", "--quality", 5, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_pack_is_never_taken_for_a_whole_one(photos, number):
    picture(900, 900, 0).save(photos / "class0/0.jpg")
    command = ["pack", photos, "out", "--max-side", 50, "--shard-samples", 20]
    slow = [*command, "--subset", ",".join(["0"] * 20_000)]
    process = subprocess.Popen(["feedrate", *map(str, slow)])
    wait_for(lambda: len(list(Path("out").glob("shard*"))) > 5)
    assert "another process" in cli(*command, status=2).stderr
    process.send_signal(number)
    assert process.wait() in (-signal.SIGKILL, 130)
    assert not list(Path("out").glob("*.tar"))
    words = "unfinished pack" if number == signal.SIGKILL else "No such file"
    assert words in cli("scan", "out", status=2).stderr
    cli(*command)
    time.sleep(0.05)
    assert document("scan", "out")["samples"] == 40
    assert len(list(Path("out").iterdir())) == 3


def test_pack_overwrites_nothing_and_names_bad_files(photos):
    Path("taken").mkdir()
    Path("taken/shard-000000.tar").write_text("mine")
    assert "not an empty folder" in cli("pack", photos, "taken", status=2).stderr
    assert Path("taken/shard-000000.tar").read_text() == "mine"
    assert "inside the data set" in cli("pack", photos, photos / "out", status=2).stderr
    (photos / "class1/empty.jpg").touch()
    assert "empty.jpg: it is empty" in cli("pack", photos, "out", status=2).stderr
    assert not Path("out").exists()
    packed = document("pack", photos, "out", "--skip-bad-files")
    assert (packed["samples"], len(packed["bad_files"])) == (40, 1)


def test_scan_counts_everything_and_lists_every_bad_file(photos):
    picture(300, 20, 0).save(photos / "class2/wide.jpg", "PNG")
    good = sum(file.stat().st_size for file in photos.glob("*/*"))
    assert document("scan", photos)["bytes"] == good
    whole = (photos / "class0/0.jpg").read_bytes()
    for number in range(30):
        (photos / f"class1/bad{number}.jpg").write_bytes(whole[: len(whole) - 60 - 9 * number])
    found = json.loads(cli("scan", photos, "--json", status=1).stdout)
    assert (found["samples"], found["formats"]) == (71, {"jpg": 40, "png": 1})
    assert [each["count"] for each in found["classes"]] == [14, 43, 14]
    assert (found["width"], found["height"]["least"]) == (
        {"least": 60, "median": 80, "most": 300},
        20,
    )
    text = cli("scan", photos, status=1).stdout
    assert len(found["bad_files"]) == 30
    assert all(f"{bad['path']}: {bad['cause']}" in text for bad in found["bad_files"])


def test_packs_of_format_1_open_whole():
    packs = Path(__file__).parents[1] / "packs"
    loader = feedrate.Loader(packs / "1-labels", transform=None, dtype="uint8", shuffle=False)
    [(images, labels)] = loader
    assert images[:, :, 0, 0].tolist() == [[10, 20, 30], [200, 100, 0]]
    assert [loader.classes[label] for label in labels] == ["dog", "cat"]
    assert (loader.dataset.captions(1), loader.dataset.columns(1)) == (["a cat"], {"score": "2"})
    [(_, [target])] = feedrate.Loader(packs / "1-boxes", transform=None)
    assert target.pop("image_id") == 2**33
    assert [column.tolist() for column in target.values()] == [[[1, 0, 3.5, 2]], [7], [5], [True]]
