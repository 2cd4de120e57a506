// SPDX-License-Identifier: LGPL-2.1-or-later

// Where the reference's links into other libraries lead.
globalThis.baseURLs = [
    ['GLib', 'https://docs.gtk.org/glib/'],
    ['GObject', 'https://docs.gtk.org/gobject/'],
    ['Gio', 'https://docs.gtk.org/gio/'],
];
