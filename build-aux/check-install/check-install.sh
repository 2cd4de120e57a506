# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
#
# ./dev check-install. Each check starts from a copy of the last commit in an empty folder, and deletes
# the library's source and build before it runs anything. So nothing can lean on a checkout.

: "${root:?is the source folder, which ./dev sets}" "${build_packages:?are listed in set-up.sh}"

api_name=cugraph-glib-1.0
python=/usr/bin/python3
scratch=
tarball=
installed_packages=()

# shellcheck source=build-aux/check-install/check-wheel.sh
source "$root/build-aux/check-install/check-wheel.sh"

remove_packages() {
  ((${#installed_packages[@]} == 0)) || run_apt purge "${installed_packages[@]}"
  installed_packages=()
}

clean_up() {
  rm -rf -- "$scratch"
  remove_packages
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  "$@" >"$scratch/log" 2>&1 && return
  cat "$scratch/log" >&2
  die "Failed: $*"
}

# expect PATTERN COMMAND...: the command succeeds, and prints such a line.
expect() {
  quietly "${@:2}"
  grep -E -m 1 -- "$1" "$scratch/log" && return
  cat "$scratch/log" >&2
  die "No line matches $1: ${*:2}"
}

make_tarball() {
  say "Making the tarball"
  quietly git clone --no-local "$root" "$scratch/clone"
  quietly meson setup "$scratch/clone/_build" "$scratch/clone" --auto-features=disabled -Dtests=false
  quietly meson dist -C "$scratch/clone/_build" --no-tests
  mv "$scratch"/clone/_build/meson-dist/*.tar.xz "$scratch"
  rm -rf "$scratch/clone"
  tarball=$(echo "$scratch"/*.tar.xz)
}

# Makes source/ and user-project/ in the current folder.
unpack() {
  mkdir source
  tar -xf "$tarball" -C source --strip-components=1
  cp -r source/build-aux/check-install/user-project .
  cp -r source/examples source/libcugraph/driver/builtins/embed.py user-project
}

# install_user_project [MESON OPTIONS]
install_user_project() {
  quietly meson setup user-build user-project --prefix="$PWD/user" --libdir=lib "$@"
  quietly meson install -C user-build
  rm -rf user-build
}

run_c_network() {
  expect '^kernels +6 ' user/bin/network-c --variant kernels
}

# run_cug_graph PYTHON CUG-GRAPH
run_cug_graph() {
  quietly "$1" user-project/save-graph.py scale.cug
  expect '^  Output +y: float32 \[4\]$' "$2" info scale.cug
  expect '^y: float32 \[4\] = 0, 3, 6, 9$' "$2" run scale.cug --input gain=3
}

# use_cug_graph PREFIX
use_cug_graph() {
  run_cug_graph "$python" "$1/bin/cug-graph"

  # A minimal system's dpkg leaves man pages out, though they are in the package.
  if [[ $1 == /usr ]]; then
    expect '/man1/cug-graph\.1' dpkg-query --listfiles cugraph-glib-tools
  else
    expect '^\.TH CUG' cat "$1/share/man/man1/cug-graph.1"
  fi
  expect '"\*\.cug"' cat "$1/share/mime/packages/cugraph-glib.xml"
}

# use_gstreamer PREFIX
use_gstreamer() {
  local -x GST_REGISTRY=$PWD/gstreamer-registry.bin

  # GStreamer looks beside its own library, which the loader may have found through the link /lib.
  expect "Filename +(/usr)?${1#/usr}/lib/.*libgstcuggraph.so\$" gst-inspect-1.0 cuggraph
  quietly "$python" user-project/examples/python/save_edges.py edges.cug
  quietly gst-launch-1.0 videotestsrc num-buffers=1 ! tee name=frames \
    ! queue ! cuggraph location=edges.cug gain::number=2 ! filesink location=edges.raw \
    frames. ! queue ! filesink location=frame.raw
  expect '^The edges agree' "$python" user-project/check-edges.py frame.raw edges.raw 2
}

# use_installation PREFIX
use_installation() {
  expect "^$1\$" pkg-config --variable=prefix "$api_name"
  # PyGObject goes without an override that it cannot find, or takes that of another installation.
  expect "^$1/lib/.*/gi/overrides/Cug.py\$" "$python" user-project/locate-override.py
  expect '/gi-stubs/repository/Cug.pyi$' find "$1"/lib/python3* -name Cug.pyi
  expect '<title>Cug' cat "$1/share/doc/$api_name/index.html"
  expect '^cpu:0: CPU' "$1/bin/cug-info"
  use_cug_graph "$1"
  use_gstreamer "$1"

  install_user_project
  run_c_network
  expect '^Batch 2 agrees' user/bin/network-vala
  expect '^Batch 2: .* NumPy' "$python" user-project/examples/python/network.py
  expect '^Batch 2: .* host' gjs -m user-project/examples/js/network.js
}

check_tarball() {
  local prefix=$PWD/prefix

  quietly meson setup source/_build source --prefix="$prefix" --libdir=lib \
    --auto-features=enabled -Dexamples=false -Dtests=false -Dpython_site_dir=lib/python3
  quietly meson install -C source/_build
  rm -rf source

  local -x PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  local -x LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  local -x GI_TYPELIB_PATH=$prefix/lib/girepository-1.0 PYTHONPATH=$prefix/lib/python3
  local -x XDG_DATA_DIRS=$prefix/share:/usr/share GST_PLUGIN_PATH=$prefix/lib/gstreamer-1.0
  use_installation "$prefix"
}

check_debian() {
  local packages package version=${tarball##*-}

  command -v apt-get >/dev/null || die "This check needs Debian or Ubuntu"
  mapfile -t packages < <(sed -n 's/^Package: //p' source/debian/control)
  for package in "${packages[@]}"; do
    ! is_installed "$package" || die "$package is installed already, and this check would remove it"
  done

  install_packages build-essential debhelper dh-python
  [[ $(dpkg-parsechangelog -l source/debian/changelog -S Version).tar.xz == "$version" ]] ||
    die "The version in debian/changelog is not that of ${tarball##*/}"
  quietly env -C source DEB_BUILD_OPTIONS=noautodbgsym dpkg-buildpackage --build=binary --no-sign
  rm -rf source

  installed_packages=("${packages[@]}")
  quietly run_apt install "$PWD"/*.deb
  use_installation /usr
  quietly remove_packages
}

check_subproject() {
  rm -rf source
  quietly git clone --no-local --bare "$root" library.git
  mkdir user-project/subprojects
  cat >user-project/subprojects/cugraph-glib.wrap <<END
[wrap-git]
url = file://$PWD/library.git
revision = HEAD

[provide]
dependency_names = $api_name
END
  install_user_project --force-fallback-for="$api_name"
  rm -rf library.git user-project

  local -x LD_LIBRARY_PATH=$PWD/user/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  expect "$PWD/user/lib/lib$api_name" ldd user/bin/network-c
  run_c_network
}

# run_install_checks [CHECK...]
run_install_checks() {
  local checks=("$@") name

  (($# > 0)) || checks=(wheel tarball debian subproject)
  for name in "${checks[@]}"; do
    declare -F "check_$name" >/dev/null || die "The checks are wheel, tarball, debian and subproject, not $name"
  done

  [[ -z ${MESON_DEVENV:-} ]] || die "Leave ./dev shell first: it puts the build folder on every path"
  install_packages "${build_packages[@]}" git xz-utils
  git -C "$root" rev-parse --verify --quiet HEAD >/dev/null || die "The checks need a Git checkout"
  git -C "$root" diff --quiet HEAD || say "Changes that are not committed are left out"

  scratch=$(mktemp -d)
  trap clean_up EXIT
  export CUG_CACHE_DIR=$scratch/compile-cache
  if ! "$root/build-aux/cuda-headers/find.sh" >/dev/null; then
    CUDA_HOME=$(provide_cuda_headers)
    export CUDA_HOME
  fi
  make_tarball

  for name in "${checks[@]}"; do
    say "Checking installation: $name"
    mkdir "$scratch/$name"
    cd "$scratch/$name" || exit
    unpack
    "check_$name"
    cd "$scratch" || exit
    rm -rf -- "${scratch:?}/$name"
  done
  say "All checks passed"
}
