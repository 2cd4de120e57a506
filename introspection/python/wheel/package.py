# SPDX-License-Identifier: LGPL-2.1-or-later
"""CUDA memory, kernels and graphs as GObjects: `from cugraph_glib import Cug`.

This is the wheel's form of the package. It puts the wheel's library, typelib and override before
those of any other installation, since the three must be of one version.
"""

import ctypes

import _cugraph_glib as _bundle
import gi
import gi.overrides

_SONAME = "libcugraph-glib-1.0.so.0"


def _load_library() -> None:
    """The typelib and the extension ask for the soname, and get the first copy that was loaded."""
    ours = ctypes.CDLL(str(_bundle.FOLDER / _SONAME))
    if ctypes.CDLL(_SONAME)._handle != ours._handle:
        raise ImportError(
            "Another installation of libcugraph is loaded already: "
            "import cugraph_glib before gi.repository.Cug, and before GStreamer loads cuggraph"
        )


def _prepend_typelib_folder() -> None:
    if gi.version_info >= (3, 51):
        repository = gi.Repository.get_default()
    else:
        gi.require_version("GIRepository", "2.0")
        from gi.repository import GIRepository

        repository = GIRepository.Repository
    repository.prepend_search_path(str(_bundle.FOLDER))


_bundle.announce_nvidia_packages()
_load_library()
_prepend_typelib_folder()
gi.overrides.__path__.insert(0, str(_bundle.FOLDER / "overrides"))

gi.require_version("Cug", "1.0")
from gi.repository import Cug  # noqa: E402

__all__ = ["Cug"]
