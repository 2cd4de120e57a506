// SPDX-License-Identifier: LGPL-2.1-or-later

/**
 * Takes one block from another resource, and hands out slices of it one after the other. When the
 * last slice has come back, it starts again from the beginning.
 */
class ArenaResource : Cug.MemoryResource {
    const uint64 ALIGNMENT = 256;

    Cug.MemoryResource upstream;
    Cug.Buffer block;
    uint n_lent;

    public uint64 used { get; private set; }

    public ArenaResource (Cug.MemoryResource upstream, uint64 capacity) throws Error {
        this.upstream = upstream;
        block = upstream.allocate (capacity);
    }

    public override Cug.Buffer allocate (uint64 size, Cug.Stream? stream) throws Error {
        uint64 left = block.size - used;

        // On this error the library waits for dropped buffers that are in use, and asks once more.
        if (size > left) {
            throw new Cug.CudaError.OUT_OF_MEMORY (@"The arena has $left bytes left, not $size");
        }

        var slice = block.slice (used, size);
        used += uint64.min ((size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT, left);
        n_lent++;
        return slice;
    }

    // A slice comes back only after its last use on the device, so it can be reused at once.
    public override bool deallocate (Cug.Buffer slice, Cug.Stream? stream) throws Error {
        if (--n_lent == 0) {
            used = 0;
        }
        return true;
    }

    public override int get_device_id () {
        return upstream.get_device_id ();
    }

    public override bool is_device_accessible () {
        return upstream.is_device_accessible ();
    }

    public override bool is_host_accessible () {
        return upstream.is_host_accessible ();
    }
}
