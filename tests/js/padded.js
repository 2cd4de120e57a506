// SPDX-License-Identifier: LGPL-2.1-or-later

import Cug from 'gi://Cug?version=1.0';
import GObject from 'gi://GObject';

import {device, memory} from './support.js';

// A resource as a user would write it. `blocks` holds what it has not got back yet.
export const Padded = GObject.registerClass(class Padded extends Cug.MemoryResource {
    _init() {
        super._init();
        this.blocks = new Set();
    }

    vfunc_allocate(size, target) {
        const block = memory.allocate(size + 256, target);

        this.blocks.add(block);
        return block;
    }

    vfunc_deallocate(block, _stream) {
        block.close();
        return this.blocks.delete(block);
    }

    vfunc_get_device_id() {
        return device.id;
    }

    vfunc_is_device_accessible() {
        return true;
    }

    vfunc_is_host_accessible() {
        return false;
    }
});
