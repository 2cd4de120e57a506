# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
#
# The part of ./dev that gets a machine ready: packages, the CUDA headers and a build folder.

: "${root:?is the source folder, which ./dev sets}"

build_packages=(
  gcc g++ libc6-dev meson ninja-build pkgconf libglib2.0-dev libxxhash-dev
  gobject-introspection libgirepository1.0-dev valac gjs gi-docgen
  python3-dev python3-gi python-gi-dev python3-numpy python3-pytest graphviz
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev gstreamer1.0-plugins-base gstreamer1.0-tools
  gir1.2-gtk-4.0 xvfb xauth
)

say() {
  printf 'dev: %s\n' "$*" >&2
}

die() {
  say "$@"
  exit 1
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# run_apt VERB [PACKAGES]
run_apt() {
  local as_root=()

  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >&2
}

# On other systems, Meson and the shell name what is missing.
install_packages() {
  local package missing=()

  command -v apt-get >/dev/null || return 0
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "There is no sudo. As root, run: apt-get install ${missing[*]}"

  say "Installing ${missing[*]}"
  run_apt update || say "Going on with the package lists as they are"
  run_apt install "${missing[@]}" || die "Cannot install ${missing[*]}"
}

# create_conda_prefix PREFIX ARGUMENT...: fails if there is no conda tool.
create_conda_prefix() {
  local tool

  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    say "Fetching ${*: -1} from conda-forge into $1"
    rm -rf -- "$1"
    "$tool" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2 && return
  done
  return 1
}

# fetch_cuda_headers PREFIX
fetch_cuda_headers() {
  local platform=linux-64

  [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
  create_conda_prefix "$1" --no-deps "cuda-cudart-dev_$platform=13"
}

# Prints the headers' folder, or nothing: Meson then says what to install.
provide_cuda_headers() {
  local find=$root/build-aux/cuda-headers/find.sh prefix=$root/.cache/cuda-headers

  "$find" || "$find" "$prefix" || { fetch_cuda_headers "$prefix" && "$find" "$prefix"; } || true
}

# configure FOLDER [MESON OPTIONS]
configure() {
  local features=auto

  install_packages "${build_packages[@]}"
  # Where all tools were just installed, a part that cannot be built must not drop out unseen.
  ! command -v apt-get >/dev/null || features=enabled
  [[ -f $1/build.ninja ]] ||
    meson setup "$1" "$root" -Dtoolkit_include_dir="$(provide_cuda_headers)" \
      --auto-features="$features" "${@:2}" >&2
}
