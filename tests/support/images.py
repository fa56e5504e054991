"""Container images, written with `tarfile` in a few milliseconds.

docker_archive(tmp_path / "image.tar", [layer(python_at("/usr")), layer({"usr/.wh.bin": ""})])
"""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import sys
import tarfile
from dataclasses import dataclass

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSORS = {
    "plain": bytes,
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "xz": lzma.compress,
    "bzip2": bz2.compress,
}


@dataclass(frozen=True)
class Special:
    type: bytes
    target: str = ""


FOLDER = Special(tarfile.DIRTYPE)
FIFO = Special(tarfile.FIFOTYPE)


def symlink(target):
    return Special(tarfile.SYMTYPE, target)


def hardlink(target):
    return Special(tarfile.LNKTYPE, target)


def layer(members, tar_format=tarfile.PAX_FORMAT):
    """A tar file of `{name: text, bytes or Special}`, or of such pairs, in order."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tar_format, errors="surrogateescape") as tar:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            if isinstance(content, Special):
                info.type, info.linkname = content.type, content.target
                tar.addfile(info)
            else:
                data = content.encode() if isinstance(content, str) else content
                info.size = len(data)
                tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def python_at(prefix, version="3.12", triplet="x86_64-linux-gnu"):
    """The members that make a prefix a Python."""
    prefix = prefix.strip("/")
    lib = f"{prefix}/lib/python{version}"
    return {
        f"{prefix}/bin/python{version}": b"\x7fELF" + bytes(100) + f"{version}.7\0".encode(),
        f"{prefix}/bin/python3": symlink(f"/{prefix}/bin/python{version}"),
        f"{lib}/os.py": "",
        f"{lib}/lib-dynload/zlib.cpython-{version.replace('.', '')}-{triplet}.so": "",
        f"{lib}/site-packages": FOLDER,
    }


def installed(site, label, files):
    """The members of one distribution in a site folder."""
    name, version = label.split()
    info = f"{name}-{version}.dist-info"
    files = {**files, f"{info}/METADATA": f"Name: {name}\nVersion: {version}\n"}
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in files)
    return {f"{site.strip('/')}/{path}": content for path, content in files.items()}


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def config(layers, architecture="amd64", history=None, **settings):
    document = {
        "os": "linux",
        "architecture": architecture,
        "config": settings,
        "rootfs": {"type": "layers", "diff_ids": [digest(data) for data in layers]},
        "history": history,
    }
    return json.dumps(document).encode()


def docker_members(layers, name="demo:latest", **options):
    """What `docker save` wrote before version 25, the manifest last."""
    document = config(layers, **options)
    members = {f"{digest(b'id' + data)[7:]}/layer.tar": data for data in layers}
    order = [f"{digest(b'id' + data)[7:]}/layer.tar" for data in layers]
    entry = {"Config": f"{digest(document)[7:]}.json", "RepoTags": [name], "Layers": order}
    return {**members, entry["Config"]: document, "manifest.json": json.dumps([entry])}


def docker_archive(path, layers, **options):
    path.write_bytes(layer(docker_members(layers, **options)))
    return path


class Layout:
    """An OCI layout, built blob by blob."""

    def __init__(self):
        self.blobs = {}

    def add(self, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.blobs["blobs/" + digest(data).replace(":", "/")] = data
        return {"digest": digest(data), "size": len(data)}

    def image(self, layers, compression="gzip", name=None, **options):
        stored = [self.add(COMPRESSORS[compression](data)) for data in layers]
        descriptor = self.add({"schemaVersion": 2, "config": self.add(config(layers, **options)), "layers": stored})
        return {**descriptor, "annotations": {"org.opencontainers.image.ref.name": name} if name else {}}

    def members(self, *manifests):
        index = json.dumps({"schemaVersion": 2, "manifests": manifests}).encode()
        return {**self.blobs, "index.json": index, "oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}


def oci_members(layers, compression="gzip", **options):
    layout = Layout()
    return layout.members(layout.image(layers, compression, **options))
