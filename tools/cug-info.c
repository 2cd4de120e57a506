/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* Prints the devices, what they can do, and the software that was found for them. */

#include <cugraph-glib.h>
#include <locale.h>
#include <stdlib.h>

#define LABEL "  %-22s"

static void
print_software (void)
{
  static const char *const names[] = {
    [CUG_COMPONENT_DRIVER] = "Driver",
    [CUG_COMPONENT_NVRTC] = "NVRTC",
    [CUG_COMPONENT_CUBLAS] = "cuBLAS",
    [CUG_COMPONENT_HOST_COMPILER] = "Host compiler",
  };

  g_print ("Software\n");
  for (CugComponent component = 0; component < G_N_ELEMENTS (names); component++)
    {
      g_autoptr (GError) error = NULL;
      g_autofree char *description = cug_component_describe (component, &error);

      if (description != NULL)
        g_print (LABEL "%s\n", names[component], description);
      else
        g_print (LABEL "unavailable: %s\n", names[component], error->message);
    }
}

static void
print_size (const char *label, guint64 size)
{
  g_autofree char *text = g_format_size_full (size, G_FORMAT_SIZE_IEC_UNITS);

  g_print (LABEL "%s\n", label, text);
}

static void
print_features (CugDevice *device, const char *label, gboolean present)
{
  g_autoptr (GEnumClass) features = g_type_class_ref (CUG_TYPE_FEATURE);
  guint count = 0;

  for (const GEnumValue *feature = features->values; feature->value_nick != NULL; feature++)
    {
      if (cug_device_has_feature (device, feature->value) != present)
        continue;

      if (count % 4 == 0)
        g_print ("%s" LABEL, count > 0 ? ",\n" : "", count > 0 ? "" : label);
      g_print ("%s%s", count % 4 > 0 ? ", " : "", feature->value_nick);
      count++;
    }

  if (count > 0)
    g_print ("\n");
}

static void
print_device (CugDevice *device)
{
  g_autoptr (GError) error = NULL;
  guint64 free_memory = cug_device_get_free_memory (device, &error);
  guint capability = cug_device_get_compute_capability (device);
  guint x, y, z;

  if (cug_device_get_kind (device) == CUG_DEVICE_KIND_CUDA)
    g_print (LABEL "%u.%u\n", "Compute capability", capability / 10, capability % 10);
  g_print (LABEL "%u\n", "Multiprocessors", cug_device_get_multiprocessor_count (device));

  print_size ("Memory", cug_device_get_total_memory (device));
  if (error == NULL)
    print_size ("Free memory", free_memory);
  else
    g_print (LABEL "unknown: %s\n", "Free memory", error->message);
  print_size ("Shared memory", cug_device_get_max_shared_memory (device));

  cug_device_get_max_block_size (device, &x, &y, &z);
  g_print (LABEL "%u x %u x %u, and %u threads in all\n", "Largest block", x, y, z,
           cug_device_get_max_threads_per_block (device));
  cug_device_get_max_grid_size (device, &x, &y, &z);
  g_print (LABEL "%u x %u x %u\n", "Largest grid", x, y, z);

  print_features (device, "Has", TRUE);
  print_features (device, "Lacks", FALSE);
}

/* Prints the devices of a kind, up to the first ordinal that there is none for. */
static void
print_devices (const char *kind)
{
  for (guint ordinal = 0;; ordinal++)
    {
      g_autofree char *name = g_strdup_printf ("%s:%u", kind, ordinal);
      g_autoptr (GError) error = NULL;
      CugDevice *device = cug_device_lookup (name, &error);

      if (device != NULL)
        {
          g_print ("\n%s: %s\n", name, cug_device_get_name (device));
          print_device (device);
          continue;
        }

      if (ordinal == 0 || !g_error_matches (error, CUG_CUDA_ERROR, CUG_CUDA_ERROR_NO_DEVICE))
        g_print ("\n%s: unavailable: %s\n", name, error->message);
      return;
    }
}

static gboolean
print_report (int argc, char **argv, GError **error)
{
  g_autoptr (GOptionContext) context = g_option_context_new (NULL);
  CugDevice *device;

  g_option_context_set_summary (context, "Prints the devices, and the software found for them.\n"
                                         "It fails if there is no default device.");
  if (!g_option_context_parse (context, &argc, &argv, error))
    return FALSE;
  if (argc > 1)
    {
      g_set_error (error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, "Unknown argument “%s”", argv[1]);
      return FALSE;
    }

  g_print ("libcugraph %s\n\n", PACKAGE_VERSION);
  print_software ();
  print_devices ("cuda");
  print_devices ("cpu");

  device = cug_device_get_default (error);
  if (device == NULL)
    return FALSE;

  g_print ("\nDefault device: %s\n", cug_device_get_name (device));
  return TRUE;
}

int
main (int argc, char **argv)
{
  g_autoptr (GError) error = NULL;

  setlocale (LC_ALL, "");
  if (print_report (argc, argv, &error))
    return EXIT_SUCCESS;

  g_printerr ("%s: %s\n", g_get_prgname (), error->message);
  return EXIT_FAILURE;
}
