"""Each file format against Pillow's convert("RGB")."""

import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps
from pixels import LoadError, difference, encoded, load_files, picture

RGB = picture()
RGBA = Image.merge("RGBA", [*RGB.split(), picture(seed=1).convert("L")])


def bmp(bits, compression, extra, rows, height=61):
    header = struct.pack("<IiiHHI20x", 40, 97, height, 1, bits, compression) + extra
    return (
        struct.pack("<2sI4xI", b"BM", 14 + len(header) + len(rows), 14 + len(header))
        + header
        + rows
    )


def ycck():
    """A CMYK file whose Adobe marker says that its channels are YCCK."""
    file = bytearray(encoded(RGB.convert("CMYK"), "JPEG"))
    file[file.index(b"Adobe") + 11] = 2
    return bytes(file)


NOISE = np.random.default_rng(0).bytes(61 * 400)
FILES = {
    "jpeg 4:2:0": encoded(RGB, "JPEG"),
    "jpeg 4:4:4": encoded(RGB, "JPEG", subsampling=0),
    "jpeg progressive": encoded(RGB, "JPEG", progressive=True),
    "jpeg grey": encoded(RGB.convert("L"), "JPEG"),
    "jpeg rgb-coded": encoded(RGB, "JPEG", keep_rgb=True),
    "jpeg cmyk": encoded(Image.merge("CMYK", RGBA.split()), "JPEG"),
    "jpeg ycck": ycck(),
    "png": encoded(RGB, "PNG"),
    "png alpha": encoded(RGBA, "PNG"),
    "png grey alpha": encoded(RGBA.convert("LA"), "PNG"),
    "png palette": encoded(RGB.quantize(16), "PNG", transparency=3),
    "png 1-bit": encoded(RGB.convert("1"), "PNG"),
    "webp": encoded(RGB, "WEBP"),
    "webp lossless alpha": encoded(RGBA, "WEBP", lossless=True),
    "webp animated": encoded(RGB, "WEBP", save_all=True, append_images=[picture(seed=2)]),
    "bmp": encoded(RGB, "BMP"),
    "bmp alpha": encoded(RGBA, "BMP"),
    "bmp palette": encoded(RGB.quantize(200), "BMP"),
    "bmp 1-bit": encoded(RGB.convert("1"), "BMP"),
    "bmp 4-bit": bmp(4, 0, NOISE[:64], NOISE),
    "bmp top-down": bmp(24, 0, b"", NOISE, height=-61),
    "bmp 555": bmp(16, 0, b"", NOISE),
    "bmp 565": bmp(16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), NOISE),
    "bmp rle8": bmp(8, 1, NOISE[:1024], b"\x5e\x07\x00\x03abc\x00\x00\x00" * 61 + b"\x00\x01"),
    "bmp rle4": bmp(4, 2, NOISE[:64], b"\x5b\x27\x00\x06abc\x00\x00\x00" * 61 + b"\x00\x01"),
}


def test_every_format_equals_pillow():
    ours = dict(zip(FILES, load_files(FILES.values()), strict=True))
    worst = {
        name: difference(ours[name], Image.open(io.BytesIO(file)).convert("RGB")).max()
        for name, file in FILES.items()
    }
    assert {name: level for name, level in worst.items() if level > 0} == {}


def test_16_bit_grey_is_scaled():
    levels = np.linspace(0, 65535, 97 * 61).astype(np.uint16).reshape(61, 97)
    [ours] = load_files([encoded(Image.fromarray(levels), "PNG")])
    assert difference(ours[..., 1], levels / 257).max() <= 1


@pytest.mark.parametrize("name", ["jpeg 4:2:0", "png", "webp", "bmp", "bmp rle8"])
def test_a_truncated_file_is_named(name):
    with pytest.raises(LoadError, match=r"001\.JPEG: .*truncated"):
        load_files([FILES[name], FILES[name][: len(FILES[name]) * 9 // 10]])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_exif_orientation_is_applied_only_on_request(kind):
    files = []
    for code in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = code
        files.append(encoded(picture(50, 40), kind, exif=exif))
    crop = [{"op": "center_crop", "size": 30}]
    as_stored, turned = load_files(files, crop), load_files(files, crop, apply_exif=True)
    for file, plain, upright in zip(files, as_stored, turned, strict=True):
        image = Image.open(io.BytesIO(file))
        assert difference(plain, ImageOps.crop(image, (10, 5))).max() == 0
        image = ImageOps.exif_transpose(image)
        border = ((image.width - 30) // 2, (image.height - 30) // 2)
        assert difference(upright, ImageOps.crop(image, border)).max() == 0
