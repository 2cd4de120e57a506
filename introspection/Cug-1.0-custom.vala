/* SPDX-License-Identifier: LGPL-2.1-or-later */

namespace Cug {
	public sealed class Archive : GLib.Object {
		[CCode (cname = "cug_archive_new_from_file_async", finish_name = "cug_archive_new_from_file_finish")]
		[Version (since = "1.1")]
		public static async Cug.Archive new_from_file_async (Cug.Device device, GLib.File file, GLib.Cancellable? cancellable = null, owned GLib.FileProgressCallback? progress = null) throws GLib.Error;
		[CCode (cname = "cug_archive_new_from_bytes_async", finish_name = "cug_archive_new_from_bytes_finish")]
		[Version (since = "1.1")]
		public static async Cug.Archive new_from_bytes_async (Cug.Device device, GLib.Bytes bytes, GLib.Cancellable? cancellable = null, owned GLib.FileProgressCallback? progress = null) throws GLib.Error;
	}
	public sealed class Communicator : GLib.Object {
		[CCode (cname = "cug_communicator_new_async", finish_name = "cug_communicator_new_finish")]
		[Version (since = "1.1")]
		public static async Cug.Communicator new_async (Cug.Device device, GLib.Bytes id, int rank, int size, GLib.Cancellable? cancellable = null) throws GLib.Error;
	}
	public sealed class Graph : GLib.Object {
		[CCode (cname = "cug_graph_new_from_file_async", finish_name = "cug_graph_new_from_file_finish")]
		[Version (since = "1.1")]
		public static async Cug.Graph new_from_file_async (Cug.Device device, GLib.File file, GLib.Cancellable? cancellable = null, owned GLib.FileProgressCallback? progress = null) throws GLib.Error;
	}
	public sealed class Program : GLib.Object {
		[CCode (cname = "cug_program_new_async", finish_name = "cug_program_new_finish")]
		public static async Cug.Program new_async (Cug.Device device, string source, Cug.ProgramOptions? options = null, GLib.Cancellable? cancellable = null) throws GLib.Error;
		[CCode (cname = "cug_program_new_from_file_async", finish_name = "cug_program_new_from_file_finish")]
		public static async Cug.Program new_from_file_async (Cug.Device device, GLib.File file, Cug.ProgramOptions? options = null, GLib.Cancellable? cancellable = null) throws GLib.Error;
		[CCode (cname = "cug_program_new_from_binary_async", finish_name = "cug_program_new_from_binary_finish")]
		public static async Cug.Program new_from_binary_async (Cug.Device device, GLib.Bytes binary, Cug.ProgramOptions? options = null, GLib.Cancellable? cancellable = null) throws GLib.Error;
		[CCode (cname = "cug_program_link_async", finish_name = "cug_program_link_finish")]
		public static async Cug.Program link_async ([CCode (array_length_type = "gsize")] Cug.Program[] programs, GLib.Cancellable? cancellable = null) throws GLib.Error;
	}

	// Left to vapigen, these would get an owned getter: see cug-vala.h.
	public sealed class EventRecordNode : Cug.Node {
		[Version (since = "1.0")]
		public Cug.Event? event { get; [CCode (cname = "CUG_VALA_SET_EVENT", cheader_filename = "cug-vala.h")] set; }
	}
	public sealed class EventWaitNode : Cug.Node {
		[Version (since = "1.0")]
		public Cug.Event? event { get; [CCode (cname = "CUG_VALA_SET_EVENT", cheader_filename = "cug-vala.h")] set; }
	}
	public sealed class GemmNode : Cug.Node {
		[Version (since = "1.0")]
		public Cug.StridedView? a { get; [CCode (cname = "CUG_VALA_SET_A", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.StridedView? b { get; [CCode (cname = "CUG_VALA_SET_B", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.StridedView? c { get; [CCode (cname = "CUG_VALA_SET_C", cheader_filename = "cug-vala.h")] set; }
	}
	public sealed class MemcpyNode : Cug.Node {
		[Version (since = "1.0")]
		public Cug.Buffer? destination { get; [CCode (cname = "CUG_VALA_SET_DESTINATION", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.StridedView? destination_view { get; [CCode (cname = "CUG_VALA_SET_DESTINATION_VIEW", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.Buffer? source { get; [CCode (cname = "CUG_VALA_SET_SOURCE", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.StridedView? source_view { get; [CCode (cname = "CUG_VALA_SET_SOURCE_VIEW", cheader_filename = "cug-vala.h")] set; }
	}
	public sealed class MemsetNode : Cug.Node {
		[Version (since = "1.0")]
		public Cug.Buffer? destination { get; [CCode (cname = "CUG_VALA_SET_DESTINATION", cheader_filename = "cug-vala.h")] set; }
		[Version (since = "1.0")]
		public Cug.StridedView? destination_view { get; [CCode (cname = "CUG_VALA_SET_DESTINATION_VIEW", cheader_filename = "cug-vala.h")] set; }
	}
}
