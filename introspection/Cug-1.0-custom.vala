/* SPDX-License-Identifier: LGPL-2.1-or-later */

namespace Cug {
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
}
