/* SPDX-License-Identifier: LGPL-2.1-or-later */

#pragma once

#include "driver/cug-binary-private.h"
#include "driver/cug-driver-private.h"

/* No list is NULL. */
struct _CugProgramOptions
{
  GStrv defines; /* NAME or NAME=VALUE */
  GStrv include_paths;
  GStrv instances; /* of templates, such as `scale<float>` */
  GStrv flags;     /* passed on as they are */
  char *standard;  /* such as `c++17` */
  gboolean fast_math;
  gboolean line_info;
  gboolean relocatable; /* to be linked with other programs before it is loaded */
};

typedef struct
{
  GBytes *source;        /* as the user stored it: any encoding, mark and line ending */
  const char *name;      /* shown in diagnostics; any text */
  const char *directory; /* searched first for a quoted #include; may be NULL */
  const CugProgramOptions *options;
  int architecture;   /* 90 for compute capability 9.0 */
  gboolean wants_ptx; /* the image is to be the PTX that the machine code would be made from */
} CugCompileRequest;

/* Turns CUDA C++ into what the driver of the same back end loads. Callable from any thread. A
 * missing compiler is NOT_SUPPORTED; bad source is COMPILE, with the log in the message. */
typedef struct
{
  /* Which compiler was found: its name, version and path. */
  char *(*describe) (GError **error);

  /* Text that changes whenever the compiler or our own headers do, got without loading or
   * starting the compiler. NULL if that cannot be told. */
  char *(*identify) (void);

  CugBinary *(*compile) (const CugCompileRequest *request, GError **error);

  /* Joins relocatable images into one that loads. The device's context is current. */
  GBytes *(*link) (const CugDriver *driver, GBytes *const *images, gsize n_images, GError **error);

  /* Refuses what the driver could not read safely, since it is never told an image's size. */
  gboolean (*check_image) (GBytes *image, GError **error);
} CugCompiler;

extern const CugCompiler cug_nvrtc_compiler;
