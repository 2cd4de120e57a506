# SPDX-License-Identifier: LGPL-2.1-or-later
"""The names that Python extends or adds, which PyGObject needs in one module of this name.

The hot methods are in C, in _cug.
"""

import atexit

from gi.overrides import _cug
from gi.overrides._cug_archive import Archive
from gi.overrides._cug_builder import GraphBuilder
from gi.overrides._cug_communicator import Communicator
from gi.overrides._cug_graphs import Graph, GraphExec, Workspace
from gi.overrides._cug_kernels import Blas, Condition, Kernel, LaunchConfig, Program, ProgramOptions
from gi.overrides._cug_ledger import Ledger
from gi.overrides._cug_memory import (
    Buffer, MemoryResource, PoolMemoryResource, StridedView, VirtualMemoryResource
)
from gi.overrides._cug_nodes import (
    ChildGraphNode, GemmNode, HostNode, KernelNode, MemcpyNode, MemsetNode, Node, Port
)
from gi.overrides._cug_profile import Profile, ProfileEntry
from gi.overrides._cug_streams import Device, Event, Stream
from gi.overrides._cug_toolkit import keep_foreign_code
from gi.overrides._cug_torch_function import TorchFunction, from_torch

__all__ = [
    "Archive", "Blas", "Buffer", "ChildGraphNode", "Communicator", "Condition", "Device", "Event",
    "GemmNode", "Graph", "GraphBuilder", "GraphExec", "HostNode", "Kernel", "KernelNode",
    "LaunchConfig", "Ledger", "MemcpyNode", "MemoryResource", "MemsetNode", "Node",
    "PoolMemoryResource", "Port", "Profile", "ProfileEntry", "Program", "ProgramOptions", "Stream",
    "StridedView", "TorchFunction", "VirtualMemoryResource", "Workspace", "from_torch",
    "keep_foreign_code",
]

_cug.attach_methods()
atexit.register(_cug.stop_callbacks)
