/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "archive/code/cug-image-private.h"

#include <sys/utsname.h>

#include "cpu/kernels/cug-cpu-image-private.h"
#include "driver/nvrtc/cug-nvrtc-image-private.h"

#define ON_CPU "cpu"
#define ON_SOME_GPUS "gpu"
#define MACHINE_CODE "sm_"
#define PTX "compute_"

static gboolean
is_cpu_device (CugDevice *device)
{
  return device->context->backend->kind == CUG_DEVICE_KIND_CPU;
}

static char *
dup_machine_name (void)
{
  struct utsname system;

  return g_utf8_make_valid (uname (&system) == 0 ? system.machine : "unknown", -1);
}

static char *
name_gpu_architecture (GBytes *image)
{
  gsize size;
  const char *data = g_bytes_get_data (image, &size);
  const char *directive = g_strstr_len (data, size, ".target " MACHINE_CODE);
  Elf64_Ehdr header;

  if (size >= sizeof header && memcmp (data, ELFMAG, SELFMAG) == 0)
    {
      memcpy (&header, data, sizeof header);

      /* The number has moved up by a byte in version 8 of NVIDIA's ABI. */
      if (header.e_ident[EI_ABIVERSION] >= 8)
        header.e_flags >>= 8;
      return g_strdup_printf (MACHINE_CODE "%u", header.e_flags & 0xff);
    }

  if (directive != NULL)
    {
      const char *number = directive + strlen (".target " MACHINE_CODE);
      g_autofree char *text = g_strndup (number, MIN (data + size - number, 3));

      return g_strdup_printf (PTX "%u", (guint) g_ascii_strtoull (text, NULL, 10));
    }

  return g_strdup (ON_SOME_GPUS);
}

GVariant *
cug_image_write_target (GBytes *image, CugDevice *device)
{
  g_autofree char *architecture = NULL;

  if (is_cpu_device (device))
    {
      g_autofree char *machine = dup_machine_name ();
      g_autofree char *interface = cug_cpu_identify_interface ();

      return g_variant_new (CUG_TARGET_TYPE, ON_CPU, machine, interface);
    }

  architecture = name_gpu_architecture (image);
  return g_variant_new (CUG_TARGET_TYPE, architecture, "", "");
}

/* The compute capability in the architecture's name, or 0 unless that starts with @prefix. */
static guint
get_target_capability (const CugTarget *self, const char *prefix)
{
  guint64 number;

  if (!g_str_has_prefix (self->architecture, prefix) ||
      !g_ascii_string_to_unsigned (self->architecture + strlen (prefix), 10, 1, 999, &number, NULL))
    return 0;

  return number;
}

gboolean
cug_target_is_valid (const CugTarget *self)
{
  return g_str_equal (self->architecture, ON_CPU) ||
         g_str_equal (self->architecture, ON_SOME_GPUS) ||
         get_target_capability (self, MACHINE_CODE) != 0 || get_target_capability (self, PTX) != 0;
}

static CugFit
fit_cpu_target (const CugTarget *self)
{
  g_autofree char *machine = dup_machine_name ();
  g_autofree char *interface = cug_cpu_identify_interface ();

  if (!g_str_equal (self->architecture, ON_CPU) || !g_str_equal (self->machine, machine))
    return CUG_FIT_NONE;

  return g_str_equal (self->interface, interface) ? CUG_FIT_EXACT : CUG_FIT_LOOSE;
}

CugFit
cug_target_fit (const CugTarget *self, CugDevice *device)
{
  guint here = device->compute_capability;
  guint cubin = get_target_capability (self, MACHINE_CODE);
  guint ptx = get_target_capability (self, PTX);

  if (is_cpu_device (device))
    return fit_cpu_target (self);
  if (cubin == here || ptx == here)
    return CUG_FIT_EXACT;
  if (cubin != 0)
    return cubin / 10 == here / 10 && cubin < here ? CUG_FIT_LOOSE : CUG_FIT_NONE;
  if (ptx != 0)
    return ptx < here ? CUG_FIT_LOOSE : CUG_FIT_NONE;

  return g_str_equal (self->architecture, ON_SOME_GPUS) ? CUG_FIT_LOOSE : CUG_FIT_NONE;
}

gboolean
cug_target_fail_elsewhere (const CugTarget *self, CugDevice *device, GError **error)
{
  g_autofree char *machine = dup_machine_name ();
  g_autofree char *here =
      is_cpu_device (device)
          ? g_strdup_printf ("the CPU device on %s", machine)
          : g_strdup_printf ("%s (" MACHINE_CODE "%u)", device->name, device->compute_capability);

  if (g_str_equal (self->architecture, ON_CPU))
    return cug_fail (error, NOT_SUPPORTED,
                     "The file is for a device that is not here: it has code without source that "
                     "needs the CPU device on %s, and this is %s. Load it there, or save it "
                     "again on this device",
                     self->machine, here);

  if (g_str_equal (self->architecture, ON_SOME_GPUS))
    return cug_fail (error, NOT_SUPPORTED,
                     "The file is for a GPU that is not here: it has code without source that "
                     "needs a GPU that its fatbin is for, and this is %s. Load it on such a GPU, "
                     "or save it again on this device",
                     here);

  return cug_fail (error, NOT_SUPPORTED,
                   "The file is for a GPU that is not here: it has code without source that needs "
                   "%s, and this is %s. Load it on such a GPU, or save it again on this device",
                   self->architecture, here);
}

/* The driver's linker makes a cubin of PTX, and can unpack some fatbins. */
static GBytes *
dup_cubin (GBytes *image, CugContext *context)
{
  GBytes *cubin = cug_nvrtc_dup_plain_cubin (image);

  return cubin != NULL ? cubin : cug_nvrtc_link (context->driver, &image, 1, NULL);
}

CugElf *
cug_image_open_elf (GBytes *image, CugDevice *device, GError **error)
{
  gboolean is_relocatable;
  g_autoptr (GBytes) bytes = is_cpu_device (device)
                                 ? cug_cpu_image_open (image, &is_relocatable, NULL)
                                 : dup_cubin (image, device->context);
  CugElf *elf = bytes != NULL ? cug_elf_new (bytes) : NULL;

  if (elf == NULL)
    return cug_fail_null (error, NOT_SUPPORTED,
                          "The program's binary does not show which variables it has: make the "
                          "program from source or from a cubin");

  return elf;
}
