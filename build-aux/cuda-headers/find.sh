#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1-or-later
#
# Prints the folder that holds cuda.h and cudaTypedefs.h of CUDA 13.0 or later, or fails.
# Usage: find.sh [PREFIX]    With a prefix, looks only there.
# If PYTHON names a Python, also looks in its package nvidia-cuda-runtime.

set -u

try_folder() {
  [ -f "$1/cuda.h" ] && [ -f "$1/cudaTypedefs.h" ] || return 0
  version=$(awk '$1 == "#define" && $2 == "CUDA_VERSION" { print $3 + 0; exit }' "$1/cuda.h")
  if [ "${version:-0}" -ge 13000 ]; then
    CDPATH='' cd -- "$1" && pwd
    exit
  fi
  echo "The headers in $1 are too old: CUDA_VERSION is ${version:-missing}." >&2
}

try_prefix() {
  [ -n "$1" ] || return 0
  for folder in "$1" "$1/include" "$1"/targets/*/include; do
    try_folder "$folder"
  done
}

if [ -n "${1:-}" ]; then
  try_prefix "$1"
  exit 1
fi

try_prefix "${CUDA_HOME:-}"

if [ -n "${PYTHON:-}" ]; then
  while IFS= read -r site; do
    try_prefix "$site/nvidia/cu13"
  done <<END
$("$PYTHON" -c 'import sys; print(*sys.path, sep="\n")')
END
fi

# NVIDIA puts the version into the names of its pkg-config files.
pkg_config=${PKG_CONFIG:-pkg-config}
for package in $("$pkg_config" --list-all 2>/dev/null | grep -Eo '^cuda(rt)?(-[0-9.]+)? ' | sort -r); do
  try_prefix "$("$pkg_config" --variable=includedir "$package")"
done

for prefix in /usr/local/cuda /usr/local/cuda-* /opt/cuda "${CONDA_PREFIX:-}" /usr; do
  try_prefix "$prefix"
done
exit 1
