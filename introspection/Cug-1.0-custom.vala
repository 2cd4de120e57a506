/* SPDX-License-Identifier: LGPL-2.1-or-later */

namespace Cug {
	public sealed class Program : GLib.Object {
		[CCode (cname = "cug_program_new_async", finish_name = "cug_program_new_finish")]
		public static async Cug.Program new_async (Cug.Device device, string source, Cug.ProgramOptions? options = null, GLib.Cancellable? cancellable = null) throws GLib.Error;
	}
}
