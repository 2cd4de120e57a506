# SPDX-License-Identifier: LGPL-2.1-or-later
"""The raw driver's side of the C rows, loaded here so that it takes turns with the Python sides."""

import ctypes
from functools import partial

from side import Side
from trials import Trial


class Raw(Side):
    def __init__(self, path: str) -> None:
        self.module = ctypes.CDLL(path)
        self.module.raw_call_new.restype = ctypes.c_void_p
        self.module.raw_call_sample.restype = ctypes.c_double
        self.module.raw_feed_new.restype = ctypes.c_void_p
        self.module.raw_feed_sample.restype = ctypes.c_double

    def prepare(self, row: str) -> Trial:
        call = ctypes.c_void_p(self.module.raw_call_new(row.encode()))
        if not call:
            raise NotImplementedError
        # Freeing it checks its launches' total.
        return Trial(
            partial(self.module.raw_call_sample, call), partial(self.module.raw_call_free, call)
        )

    def prepare_feed(self) -> Trial:
        feed = ctypes.c_void_p(self.module.raw_feed_new())
        return Trial(
            partial(self.module.raw_feed_sample, feed), partial(self.module.raw_feed_free, feed)
        )
