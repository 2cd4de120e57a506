# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
#
# ./dev check-install wheel. Builds are not isolated, so that the check needs no package index.

: "${root:?is the source folder, which ./dev sets}" "${python:?}" "${api_name:?are set in check-install.sh}"

# print_site_folder ENVIRONMENT
print_site_folder() {
  "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# Makes tools/, which has what pyproject.toml requires. Debian 12's meson-python is too old.
provide_wheel_tools() {
  local version packages

  version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
  if ! create_conda_prefix "$PWD/tools" "python=$version" 'setuptools<74' python-build meson-python; then
    quietly "$python" -m venv tools
    quietly tools/bin/pip install 'setuptools<74' build meson-python
  fi

  packages=$(print_site_folder tools)/nvidia
  mkdir -p "$packages/cu13"
  ln -s "$("$root/build-aux/cuda-headers/find.sh")" "$packages/cu13/include"
}

# install_with_pip ENVIRONMENT SOURCE
install_with_pip() {
  quietly "$python" -m venv --system-site-packages "$1"
  expect 'CUDA headers: .*/nvidia/cu13/include$' \
    env -u CUDA_HOME PYTHONPATH="$(print_site_folder tools)" \
    "$1/bin/pip" install --verbose --no-build-isolation --no-cache-dir --no-index "$2"
}

use_wheel_types() {
  cat >typed.py <<'END'
from cugraph_glib import Cug
reveal_type(Cug.Device.get_default().get_memory_resource().allocate(16))
END
  expect 'Revealed type is "gi\.repository\.Cug\.Buffer"' \
    "$python" -m mypy --strict --python-executable "$VIRTUAL_ENV/bin/python" typed.py
}

# Each part of the other installation fails if it is used.
use_wheel_beside_another() {
  local library=lib$api_name.so.0

  mkdir -p other/gi/overrides
  echo 'raise SystemExit("This is the other override")' >other/gi/overrides/Cug.py
  touch other/Cug-1.0.typelib
  cc -shared -Wl,-soname,"$library" -x c /dev/null -o "other/$library"

  local -x PYTHONPATH=$PWD/other GI_TYPELIB_PATH=$PWD/other LD_LIBRARY_PATH=$PWD/other
  quietly python user-project/save-graph.py scale.cug
  quietly cug-graph run scale.cug
  expect '^ImportError: Another installation' \
    bash -c "! python -c 'import ctypes; ctypes.CDLL(\"$library\"); import cugraph_glib'"
}

# use_nvidia_packages NVRTC CUBLAS CUPTI: their files in the package nvidia. The mocks are empty, and
# the error about a function that one lacks names its file.
use_nvidia_packages() {
  local packages file

  packages=$(print_site_folder "$VIRTUAL_ENV")/nvidia
  for file; do
    mkdir -p "$packages/${file%/*}"
    cc -shared -Wl,-soname,"${file##*/}" -x c /dev/null -o "$packages/$file"
  done

  for file in "$1" "$2"; do
    expect "$packages/$file lacks" cug-info
  done
  for file; do
    expect " $packages/$file\$" python user-project/open-libraries.py
  done
  rm -r "$packages"
}

# use_wheel ENVIRONMENT
use_wheel() (
  export VIRTUAL_ENV=$PWD/$1 PATH=$PWD/$1/bin:$PATH
  unset CUDA_HOME

  # PyGObject 3.42 draws an ImportWarning with any namespace.
  expect "^$VIRTUAL_ENV/" python -W error -W ignore::ImportWarning user-project/locate-override.py
  run_cug_graph python cug-graph
  use_wheel_types
  use_wheel_beside_another
  use_nvidia_packages cuda_nvrtc/lib/libnvrtc.so.12 cublas/lib/libcublas.so.12 cuda_cupti/lib/libcupti.so.12
  use_nvidia_packages cu13/lib/libnvrtc.so.13 cu13/lib/libcublas.so.13 cu13/lib/libcupti.so.13

  quietly pip uninstall --yes cugraph-glib
  ! find "$VIRTUAL_ENV" -ipath "$VIRTUAL_ENV/*cug*" | grep . || die "pip left these files behind"
)

check_wheel() {
  # An isolated build has the newest Meson, and not the system's.
  local -x MESON=$PWD/tools/bin/meson

  install_packages mypy python3-cairo python3-venv
  provide_wheel_tools
  quietly git clone --no-local "$root" clone
  quietly tools/bin/python -m build --sdist --no-isolation --skip-dependency-check --outdir . clone

  install_with_pip from-sdist ./cugraph_glib-*.tar.gz
  install_with_pip from-git "git+file://$PWD/clone"
  rm -rf source clone tools

  use_wheel from-sdist
  use_wheel from-git
}
