"""The least that makes a DM, TXM, CZI or DICOM file."""

import struct

import imagecodecs
import numpy as np
import pydicom

_DM_NUMBERS = {"i2": 2, "i4": 3, "u2": 4, "u4": 5, "f4": 6, "u1": 10}


def write_dm(path, images, order="<"):
    """Each image is (values, DataType, [(scale, unit) from the fastest axis]). A thumbnail comes first."""
    version = int(path.suffix[-1])
    count = "I" if version == 3 else "Q"

    def group(members):
        tags = members.items() if isinstance(members, dict) else (("", member) for member in members)
        return struct.pack(f">2x{count}", len(members)) + b"".join(tag(*entry) for entry in tags)

    def tag(name, content):
        nested = isinstance(content, dict | list)
        body = group(content) if nested else value(content)
        length = struct.pack(">Q", len(body)) * (version == 4)
        return struct.pack(">BH", 20 if nested else 21, len(name)) + name.encode() + length + body

    def value(content):
        if isinstance(content, tuple):
            code, data = (15, 0, 2, 0, 6, 0, 6), struct.pack(f"{order}2f", *content)
        else:
            values = np.array([*map(ord, content)], "u2") if isinstance(content, str) else np.asarray(content)
            kind = _DM_NUMBERS[values.dtype.str[1:]]
            code = (20, kind, values.size) if values.ndim else (kind,)
            data = values.astype(values.dtype.newbyteorder(order)).tobytes()
        return b"%%%%" + struct.pack(f">{len(code) + 1}{count}", len(code), *code) + data

    def image(values, kind, scales):
        axes = [{"Scale": np.float32(scale), "Units": unit} for scale, unit in scales]
        data = {"Calibrations": {"Dimension": axes}, "Data": values, "DataType": np.uint32(kind)}
        return {"ImageData": data | {"Dimensions": [*map(np.uint32, values.shape[::-1])]}, "Name": f"of type {kind}"}

    listed = [image(np.zeros((3, 3), "i4"), 23, []), *(image(*entry) for entry in images)]
    root = group({"Bounds": (1, 2), "ImageList": listed, "Thumbnails": [{"ImageIndex": np.uint32(0)}]})
    path.write_bytes(struct.pack(f">I{count}I", version, len(root), order == "<") + root + bytes(8))


def write_ole(path, folders):
    """A compound file of up to 64 kB, with streams padded to 4096 bytes so that it needs no mini stream."""
    end, none, fat, data, entries = 0xFFFFFFFE, 0xFFFFFFFF, [0xFFFFFFFD], [], []

    def store(content):
        first, sectors = len(fat), -(-len(content) // 512)
        fat.extend([*range(first + 1, first + sectors), end])
        data.append(content.ljust(512 * sectors, b"\0"))
        return first

    def entry(name, kind, sibling, child, start=end, size=0):
        fields = (name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, none, sibling, child, start, size)
        entries.append(struct.pack("<64sHBB3I36xIQ", *fields))

    entry("Root Entry", 5, none, 1)
    for folder, streams in folders.items():
        entry(folder, 1, none if folder == [*folders][-1] else len(entries) + len(streams) + 1, len(entries) + 1)
        for name, content in streams.items():
            padded = content.ljust(4096, b"\0")
            entry(name, 2, none if name == [*streams][-1] else len(entries) + 1, none, store(padded), len(padded))
    fields = (62, 3, 0xFFFE, 9, 6, 0, 1, store(b"".join(entries)), 0, 4096, end, 0, end, 0, 0)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x10I", *fields).ljust(504, b"\xff")
    path.write_bytes(header + np.array(fat, "<u4").tobytes().ljust(512, b"\xff") + b"".join(data))


def write_txm(path, volume, count=None):
    numbers = zip(("NoOfImages", "ImageHeight", "ImageWidth"), (count or len(volume), *volume.shape[1:]), strict=True)
    info = {name: struct.pack("<I", value) for name, value in (*numbers, ("DataType", 5))}
    slices = {f"Image{number}": plane[::-1].astype("<u2").tobytes() for number, plane in enumerate(volume, 1)}
    write_ole(path, {"ImageInfo": info | {"PixelSize": struct.pack("<f", 0.7)}, "ImageData1": slices})


def write_czi(path, tiles, zstd=False):
    """Each tile is (a plane of uint16, its start by axis). The voxels are 3 x 2 x 1 µm."""

    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    body, directory = b"", []
    for plane, start in tiles:
        sizes = {"X": plane.shape[1], "Y": plane.shape[0], "Z": 1, "C": 1, "S": 1}
        entry = struct.pack("<2siqii6xi", b"DV", 1, 544 + len(body), 0, 6 * zstd, len(sizes))
        entry += b"".join(
            struct.pack("<4siifi", axis.encode(), start.get(axis, 0), n, 0, n) for axis, n in sizes.items()
        )
        data = plane.astype("<u2").tobytes()
        data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2]) if zstd else data
        body += segment(b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data)
        directory.append(entry)
    items = "".join(f'<Distance Id="{axis}"><Value>{n}e-6</Value></Distance>' for n, axis in enumerate("XYZ", 1))
    xml = f"<ImageDocument><Metadata><Scaling><Items>{items}</Items></Scaling></Metadata></ImageDocument>".encode()
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    header = struct.pack("<ii40xiqqiq", 1, 0, 0, 544 + len(body) + len(metadata), 544 + len(body), 0, 0)
    listing = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(directory)) + b"".join(directory))
    path.write_bytes(segment(b"ZISRAWFILE", header.ljust(512, b"\0")) + body + metadata + listing)


def dicom(values, **attributes):
    file = pydicom.Dataset()
    file.SOPClassUID, file.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    file.set_pixel_data(values, "MONOCHROME2", 8 * values.itemsize)
    file.update(attributes)
    return file
