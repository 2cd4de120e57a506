# SPDX-License-Identifier: LGPL-2.1-or-later
"""Memory resources: the built-in ones and one written in Python keep the same promises."""

import threading

import pytest
from support import Cug, GLib, add, collect, device, fails, held, memory, pinned, read


class Logging(Cug.MemoryResource):
    """Takes its blocks from another resource, and notes what happens to them."""

    def __init__(self, upstream=memory):
        super().__init__()
        self.upstream = upstream
        self.blocks = []
        self.threads = set()

    def do_allocate(self, size, stream):
        self.blocks.append(self.upstream.allocate(size, stream))
        return self.blocks[-1]

    def do_deallocate(self, buffer, stream):
        self.blocks.remove(buffer)
        self.threads.add(threading.current_thread())
        return True

    def do_get_device_id(self):
        return self.upstream.get_device_id()

    def do_is_device_accessible(self):
        return self.upstream.is_device_accessible()

    def do_is_host_accessible(self):
        return self.upstream.is_host_accessible()


RESOURCES = {
    "device": lambda: Cug.DeviceMemoryResource.new(device),
    "unpooled": lambda: Cug.DeviceMemoryResource(device=device, pooled=False),
    "pinned": lambda: Cug.PinnedMemoryResource.new(device),
    "python": Logging,
    "python-over-pinned": lambda: Logging(pinned),
    "tracking-over-python": lambda: Cug.TrackingMemoryResource.new(Logging()),
}


@pytest.mark.parametrize("name", RESOURCES)
def test_conformance(name, builder, stream):
    with RESOURCES[name]() as resource:
        assert resource.is_device_accessible()
        assert resource.is_host_accessible() == ("pinned" in name)
        assert resource.get_device_id() == (-1 if "pinned" in name else device.get_id())

        sizes = [0, 1, 1000, 1 << 20]
        buffers = [resource.allocate(size, stream) for size in sizes]
        for value, buffer in enumerate(buffers):
            buffer.fill(value, stream)
        for value, (size, buffer) in enumerate(zip(sizes, buffers)):
            assert buffer.get_memory_resource() is resource
            assert buffer.read(stream) == bytes([value]) * size

        with builder:
            recorded = resource.allocate(16, builder)
            recorded.fill(0, builder)
            add(recorded, 2, builder)

        resource.deallocate(buffers[2])
        with fails("CLOSED"):
            resource.deallocate(buffers[2])
        with fails("INVALID_ARGUMENT", "not allocated by this resource"):
            resource.deallocate(memory.allocate(4))

    with fails("CLOSED"):
        resource.allocate(4)
    builder.get_graph().instantiate().launch(stream)
    assert read(recorded, stream) == [2] * 4


def test_a_block_comes_back_once_after_its_last_use_on_the_resources_thread(stream):
    resource = Logging()
    buffer = resource.allocate(4)
    buffer.fill(0, stream)
    with held(stream):
        buffer.fill(1, stream)
        buffer.close()
        device.collect(wait=False)
        assert len(resource.blocks) == 1

    other = threading.Thread(target=device.collect)
    other.start()
    other.join()
    assert len(resource.blocks) == 1
    collect()
    assert resource.blocks == [] and resource.threads == {threading.current_thread()}


def test_a_buffer_keeps_its_resource_and_that_ones_state():
    resource = Logging()
    blocks, buffer = resource.blocks, resource.allocate(4)
    del resource
    collect()
    assert buffer.get_memory_resource().blocks is blocks and len(blocks) == 1
    del buffer
    collect()
    assert blocks == []


def test_an_incomplete_resource_names_what_it_lacks():
    class Half(Cug.MemoryResource):
        do_allocate = Logging.do_allocate
        do_get_device_id = Logging.do_get_device_id

    class Whole(Half):
        do_deallocate = Logging.do_deallocate
        do_is_device_accessible = Logging.do_is_device_accessible

        def do_is_host_accessible(self):
            return True

    with pytest.raises(TypeError, match=r"Half must define do_deallocate\(\), do_is_device_acc"):
        Half()
    with pytest.raises(TypeError):
        Cug.MemoryResource()
    assert Whole().is_host_accessible()


def test_a_forgotten_prefix_is_named():
    class Forgetful(Cug.MemoryResource):
        allocate = Logging.do_allocate

    with pytest.raises(TypeError, match=r"do_allocate\(\) \(its allocate\(\) lacks the prefix"):
        Forgetful()


def test_a_resource_that_skips_its_bases_init_is_refused():
    class Hasty(Logging):
        def __init__(self):
            pass

    with pytest.raises(TypeError, match=r"Hasty.__init__\(\) must call super"):
        Hasty()


def test_a_resources_own_error_reaches_the_caller():
    class Strict(Logging):
        def do_allocate(self, size, stream):
            raise GLib.Error.new_literal(
                Cug.cuda_error_quark(), "Not today", Cug.CudaError.NOT_SUPPORTED
            )

    with fails("NOT_SUPPORTED", "Not today"):
        Strict().allocate(4)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("answer", [lambda: None, lambda: 4096, lambda: 1 / 0, lambda: device])
def test_a_broken_allocate_is_an_error(answer):
    resource = Logging()
    resource.upstream = type("Broken", (), {"allocate": lambda *arguments: answer()})()
    with pytest.raises(GLib.Error, match="returned no"):
        resource.allocate(4)
