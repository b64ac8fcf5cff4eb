"""`feedrate compare` over the workloads of two papers on data loaders, and over real photos."""

import argparse
import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import servers
import workloads
from common import feedrate, print_head, print_row

FLIP = '[{"op": "flip"}]'
CIFAR = '[{"op": "random_crop", "size": 32, "padding": 4}, {"op": "flip"}]'
UNFLIPPED = '[{"op": "random_resized_crop", "size": 224}]'
DIRECT = "feedrate,pillow,torchvision,torchdata,dali"


class Row(NamedTuple):
    data: Any
    flags: tuple[object, ...] = ()
    libraries: str | None = None
    """By default all."""
    place: str = "disk"
    """Or "objects" or "shards", on MinIO."""


def _rows() -> dict[str, Row]:
    photos = workloads.repeated_photos
    rows = {
        "photos, train": Row(photos),
        "photos, eval": Row(photos, ("--transform", "eval")),
        "photos, unflipped": Row(
            photos, ("--transform", UNFLIPPED), "feedrate-pack,feedrate-cache,ffcv-jpeg,ffcv-raw"
        ),
        "photos, float32": Row(photos, ("--dtype", "float32"), DIRECT),
        "12 megapixels": Row(
            workloads.large_photos, ("--batch-size", 16, "--samples", 256), DIRECT
        ),
    }
    for name, data, flags in (
        ("RANDOM", workloads.noise, ("--transform", FLIP)),
        ("CIFAR", workloads.tiny, ("--transform", CIFAR)),
        ("COCO", workloads.coco, ()),
    ):
        rows |= {
            name: Row(data, flags),
            f"{name}, model": Row(data, (*flags, "--model", "small"), DIRECT),
            f"{name}, two classes": Row(data, (*flags, "--classes", "class0,class1"), DIRECT),
            f"{name}, MinIO": Row(data, flags, DIRECT, "objects"),
        }
    rows["RANDOM, MinIO shards"] = Row(
        workloads.noise, ("--transform", FLIP, "--block-order"), "feedrate,webdataset", "shards"
    )
    return rows


ROWS = _rows()


@contextlib.contextmanager
def placed(folder: Path, place: str) -> Iterator[str]:
    """Where compare finds the data. MinIO gets a part, as uploading is slow."""
    annotations = "/instances.json" if (folder / "instances.json").exists() else ""
    if place == "disk":
        yield f"{folder}{annotations}"
        return
    with tempfile.TemporaryDirectory() as scratch, servers.minio(Path(scratch)) as port:
        part = Path(scratch, "part")
        if place == "shards":
            feedrate("pack", folder, part, "--subset", "0..9999", "--shard-samples", 500)
        elif annotations:
            part = folder
        else:
            for file in sorted(folder.glob("*/*"))[::10]:
                (link := part / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(file)
        os.environ.update(servers.environment(f"http://127.0.0.1:{port}"))
        servers.upload(servers.client(os.environ["AWS_ENDPOINT_URL"]), part, "data")
        yield f"s3://data{annotations}"


def print_ranking(name: str, compared: dict[str, Any]) -> None:
    for library in compared["libraries"]:
        if "failure" in library:
            print_row([name, library["title"], library["failure"], "", "", "", ""])
            continue
        conversion = library.get("conversion")
        print_row(
            [
                name,
                library["title"],
                f"{library['samples_per_second']:,.0f}",
                f"{1000 * library['cpu_seconds']:.3g} ms",
                f"{library['memory_bytes'] / 2**20:,.0f} MiB",
                f"{1000 * library['first_batch_seconds']:,.0f} ms",
                f"{conversion['seconds']:.1f} s" if conversion else "",
            ]
        )
    limit = compared["decoding_alone"]["samples_per_second"]
    print_row([name, "Decoding alone", f"{limit:,.0f}", "", "", "", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to compare.")
    parser.add_argument("photos", type=Path, help="class folders of a hundred photos or more")
    parser.add_argument("out", type=Path, help="for the data sets, results and reports")
    parser.add_argument("--row", action="append", choices=ROWS, help="only this one")
    options, rest = parser.parse_known_args()
    out = options.out.resolve()
    print_head("Workload", "Library", "Images/s", "CPU", "Memory", "First batch", "Conversion")
    for name in options.row or ROWS:
        row = ROWS[name]
        flags = [*row.flags, *rest, "--db", out / "store.db", "--report", out / f"{name}.html"]
        flags += [] if "--dtype" in flags else ["--dtype", "uint8"]
        flags += ["--libraries", row.libraries] if row.libraries else []
        with placed(workloads.made(row.data, out, options.photos), row.place) as data:
            compared = feedrate("compare", data, "--device", "cpu", *flags)
        (out / f"{name}.json").write_text(json.dumps(compared))
        print_ranking(name, compared)


if __name__ == "__main__":
    main()
