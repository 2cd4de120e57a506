# SPDX-License-Identifier: LGPL-2.1-or-later
"""Compares what edges.cug made of a 640 x 480 frame with NumPy: check-edges.py FRAME EDGES GAIN."""

import sys

import numpy as np

frame = np.fromfile(sys.argv[1], np.uint8).reshape(480, 640, 4).astype(int)
edges = np.fromfile(sys.argv[2], np.uint8).reshape(480, 640)

light = np.pad(frame @ [1, 2, 1, 0] // 4, 1, "edge")
slope = abs(light[1:-1, 2:] - light[1:-1, :-2]) + abs(light[2:, 1:-1] - light[:-2, 1:-1])
np.testing.assert_array_equal(edges, np.minimum(int(sys.argv[3]) * slope, 255))
print(f"The edges agree, and {np.count_nonzero(edges)} pixels lie on one")
