"""seeds.py FOLDER: writes a few right inputs for each parser in parsers.cpp."""

import io
import json
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from PIL import Image


def image(kind, mode="RGB", **options):
    exif = Image.Exif()
    exif[0x112] = 6
    picture = Image.effect_mandelbrot((19, 11), (-2, -1, 1, 1), 9).convert(mode)
    picture.save(file := io.BytesIO(), kind, exif=exif, **options)
    return file.getvalue()


def shard(kind):
    members = {"a.png": image("PNG"), "a.cls": b"3", f"{'b' * 120}.jpg": b"x", "a.txt": b"a cat"}
    members["a.json"] = b'{"boxes": [[1, 2, 3, 4]], "labels": [1], "score": 0.5}'
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=kind) as tar:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return file.getvalue()


def made_by_feedrate(work):
    """A pack, a config and a whole study."""
    (work / "data/a").mkdir(parents=True)
    (work / "data/a/1.png").write_bytes(image("PNG"))
    tune = "tune data --size 8 --budget 1 --batch-size 1,2 --workers 0,1 --prefetch 1 --db s.db"
    for command in ("pack data pack", tune):
        subprocess.run(["feedrate", *command.split()], cwd=work, check=True, capture_output=True)
    pack = b"\0".join(file.read_bytes() for file in sorted(work.glob("pack/*")))
    store = sqlite3.connect(work / "s.db")
    study = json.loads(store.execute("SELECT record FROM studies").fetchone()[0])
    study["trials"] = [json.loads(row[0]) for row in store.execute("SELECT record FROM trials")][:2]
    return pack, (work / "feedrate.json").read_bytes(), json.dumps(study, separators=(",", ":"))


with tempfile.TemporaryDirectory() as folder:
    pack, config, study = made_by_feedrate(Path(folder))
coco = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 9, "height": 9}],
    "annotations": [{"id": 2, "image_id": 1, "category_id": 5, "bbox": [1, 1, 2, 2], "iscrowd": 0}],
    "categories": [{"id": 5, "name": "cat"}],
}
steps = [{"op": "resize", "size": 30}, {"op": "random_crop", "size": [20, 9], "padding": 4}]
steps += [{"op": "color_jitter", "hue": 0.1}, {"op": "cutout", "scale": [0.1, 0.5]}]
SEEDS = [
    ['\ufeffPath;Label\r\n"a ""b"".jpg";cat\r\n\r\nb.jpg;2', "a.jpg,1\nb.jpg,2\n"],
    ['{"path": "a.jpg", "label": 1, "caption": ["a"], "score": 0.5}\n{"path": "b.jpg"}'],
    [json.dumps(coco)],
    [shard(tarfile.PAX_FORMAT), shard(tarfile.GNU_FORMAT)],
    [pack],
    [config],
    [image("BMP", mode) for mode in ("RGB", "P", "1", "RGBA")]
    + [image("JPEG"), image("JPEG", "CMYK", progressive=True), image("PNG", "P"), image("WEBP")],
    [json.dumps(steps), '[{"op": "random_resized_crop", "size": 8, "ratio": [0.5, 2]}]'],
    ["0..99,200", "workers=4,x=true", "score>=0.3 and a=b,c", "https://u:p@h/{0..3}{a,b}.tar?s=1"],
    [study],
]
for parser, seeds in enumerate(SEEDS):
    for number, seed in enumerate(seeds):
        content = seed if isinstance(seed, bytes) else seed.encode()
        Path(sys.argv[1], f"seed-{parser}-{number}").write_bytes(bytes([parser]) + content)
