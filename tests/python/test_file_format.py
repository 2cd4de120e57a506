# SPDX-License-Identifier: LGPL-2.1-or-later
"""A reader that follows docs/file-format.md, and uses nothing of the library."""

import ctypes
import itertools
import struct
from pathlib import Path
from typing import Any

import numpy as np
from support import Cug, GLib, device, read, upload

MANIFEST = "(sv(a(ybttu)a(uttbm(yaxaxt))a(usua(tut)at))aua(saa(svmsmsbna(uyyy)au)a(syv)au))"
PIECE = 4 << 20
FLOAT32 = 12


def checksum(data: bytes) -> int:
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return int(xxh3(data, ctypes.c_size_t(len(data))))


def take_apart(file: bytes) -> tuple[Any, bytes]:
    magic, version, zero, manifest_size, data_size, of_manifest, of_header = struct.unpack_from(
        "<8sIIQQQQ", file
    )
    start = (48 + manifest_size + 255) // 256 * 256
    data = file[start:start + data_size]
    of_pieces = [checksum(data[i:i + PIECE]) for i in range(0, data_size, PIECE)]

    assert (magic, version, zero) == (b"\x89CUG\r\n\x1a\n", 1, 0)
    assert (of_header, of_manifest) == (checksum(file[:40]), checksum(file[48:start]))
    assert file[start + data_size:] == struct.pack(f"<{len(of_pieces)}Q", *of_pieces)

    manifest = GLib.Bytes.new(file[48:48 + manifest_size])
    return GLib.Variant.new_from_bytes(GLib.VariantType(MANIFEST), manifest, False).unpack(), data


class Reader:
    """Runs the copies, fills and children of a file's first graph, if they are in order."""

    def __init__(self, file: bytes) -> None:
        (_, _, (regions, spans, _), _, graphs), data = take_apart(file)
        memory = [
            np.frombuffer(data, "u1", size, place).copy() if kind < 5 else np.zeros(size, "u1")
            for kind, _, size, place, _ in regions
        ]
        self.spans = [memory[region][offset:offset + size] for region, offset, size, *_ in spans]
        self.views = [view for *_, view in spans]
        self.name, self.lists, ports, _ = graphs[0]
        self.ports = {name: value for name, _, value in ports}

    def get_array(self, port: str) -> Any:
        data_type, shape, strides, offset = self.views[self.ports[port]]
        assert data_type == FLOAT32
        return np.ndarray(shape, "f4", self.spans[self.ports[port]], offset, strides)

    def transfer(self, destination: Any, source: Any, layout: Any) -> None:
        to, start, dimensions = layout
        lengths, to_strides, from_strides = zip(*dimensions)
        for index in itertools.product(*map(range, lengths)):
            byte = source[(start + np.dot(index, from_strides)) % len(source)]
            destination[to + np.dot(index, to_strides)] = byte

    def run(self, index: int = -1) -> None:
        for number, (kind, record, _, _, enabled, _, edges, bodies) in enumerate(self.lists[index]):
            assert all(before < number for before, *_ in edges)
            if not enabled:
                continue
            if kind == "memcpy":
                to, source, size, layout = record
                self.transfer(self.spans[to], self.spans[source], layout or (0, 0, [(size, 1, 1)]))
            elif kind == "memset":
                to, pattern, _, layout = record
                whole = (0, 0, [(len(self.spans[to]), 1, 1)])
                self.transfer(self.spans[to], pattern, layout or whole)
            else:
                assert kind == "child graph"
                self.run(bodies[0])


def view_strided(buffer: Cug.Buffer, shape: list[int], strides: list[int]) -> Cug.StridedView:
    return Cug.StridedView.new_strided(buffer, Cug.DataType.FLOAT32, shape, strides, 0)


def test_another_reader_gets_the_same_result(stream: Cug.Stream, tmp_path: Path) -> None:
    x, y = upload([1, 2, 3, 4, 5, 6]), upload([0] * 8)
    child, graph = Cug.Graph.new(device), Cug.Graph.new(device)
    turned = graph.add_temporary(24)

    child.add_memcpy_views([], view_strided(turned, [2, 3], [4, 8]), x.view("f4", (2, 3)))
    last = graph.add_child_graph([], child)
    last = graph.add_memset_pattern([last], y, GLib.Bytes.new(struct.pack("<ff", 8, 9)))
    last = graph.add_memcpy([last], y, turned, 24)
    last = graph.add_memset_view([last], view_strided(y, [2], [12]), -1)
    graph.add_memset([last], y, 0, 4).set_enabled(False)
    graph.add_input("gain", 2.5)
    graph.add_input("weights", upload([7] * (PIECE // 4)))
    graph.add_output("y", y.view("f4", (4, 2)))
    graph.save(tmp_path / "graph.cug", stream)

    reader = Reader((tmp_path / "graph.cug").read_bytes())
    reader.run()
    graph.instantiate().launch(stream)

    assert reader.name == "main"
    assert reader.ports["gain"] == (2, 0, int.from_bytes(struct.pack("<d", 2.5), "little"))
    assert reader.get_array("y").tolist() == [[-1, 4], [2, -1], [3, 6], [8, 9]]
    assert reader.get_array("y").ravel().tolist() == list(read(y, stream))
