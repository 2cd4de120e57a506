/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* cug-graph describes, runs, profiles and draws the graphs of a .cug file. */

#include <locale.h>
#include <signal.h>
#include <stdio.h>

#include "command.h"
#include "failure.h"
#include "text.h"

#define PROGRAM "cug-graph"

static const Command *const commands[] = {
  &info_command,
  &run_command,
  &profile_command,
  &dot_command,
};

static void
print_help (void)
{
  g_print ("Usage:\n"
           "  " PROGRAM " COMMAND [OPTION...] FILE\n\n"
           "Works with the graphs that libcugraph has saved in a .cug file.\n\n"
           "Commands:\n");
  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    g_print ("  %-13s%s\n", commands[i]->name, commands[i]->summary);

  g_print ("\nOptions:\n"
           "  -h, --help   Show this help, or after a command, its options\n"
           "  --version    Show the version\n\n"
           "A file holds code, and every command but info runs it.\n");
}

static Status
start_command (const Command *command, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  g_autofree char *name = g_strconcat (PROGRAM " ", command->name, NULL);
  g_auto (GStrv) arguments = g_strdupv (argv);

  g_set_prgname (name);
  g_option_context_set_summary (context, command->summary);
  g_option_context_set_description (context, command->details);
  return command->run (context, &arguments, error);
}

static Status
dispatch_command (char **argv, GError **error)
{
  const char *word = argv[0];

  if (word == NULL)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "No command is named");
      return STATUS_FAILURE;
    }

  for (gsize i = 0; i < G_N_ELEMENTS (commands); i++)
    if (g_str_equal (word, commands[i]->name))
      return start_command (commands[i], argv, error);

  if (g_str_equal (word, "--help") || g_str_equal (word, "-h") || g_str_equal (word, "help"))
    {
      print_help ();
      return STATUS_SUCCESS;
    }
  if (g_str_equal (word, "--version"))
    {
      g_print (PROGRAM " " PACKAGE_VERSION "\n");
      return STATUS_SUCCESS;
    }

  g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED,
               "The command comes first, and “%s” is none", word);
  return STATUS_FAILURE;
}

static gboolean
flush_output (GError **error)
{
  if (fflush (stdout) != 0 || ferror (stdout))
    return fail (error, "Cannot write to the standard output");

  return TRUE;
}

static void
report_error (const GError *error)
{
  /* A compiler's log has several lines. */
  g_autofree char *message = text_escape (error->message, "\n\t");

  g_printerr (PROGRAM ": %s\n", message);
  if (error->domain == G_OPTION_ERROR)
    g_printerr ("See “%s --help”.\n", g_get_prgname () != NULL ? g_get_prgname () : PROGRAM);
}

/* With no locale, as in most containers, GLib would print a ? for all that is not ASCII. */
static void
set_up_locale (void)
{
  setlocale (LC_ALL, "");
  if (g_strcmp0 (setlocale (LC_CTYPE, NULL), "C") == 0)
    setlocale (LC_CTYPE, "C.UTF-8");
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;
  Status status;

  set_up_locale ();
  status = dispatch_command (argv + MIN (argc, 1), &error);
  if (status != STATUS_FAILURE && flush_output (&error))
    return status;

  report_error (error);

  /* A shell stops its script only if the program died of the signal. */
  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    raise (SIGINT);
  return STATUS_FAILURE;
}
