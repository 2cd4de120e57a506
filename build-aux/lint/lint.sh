# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
#
# ./dev lint. Every check runs, so that one pass shows all that is wrong.

: "${root:?is the source folder, which ./dev sets}" "${build_packages:?are listed in set-up.sh}"

failed_checks=()

# list_sources ARRAY FIND-TESTS...
list_sources() {
  mapfile -d '' -t "$1" < <(
    find . -type d \( -name '.?*' -o -name '_build*' -o -exec test -d '{}/meson-private' \; \) \
      -prune -o -type f \( "${@:2}" \) -print0 | sort -z
  )
}

# check NAME COMMAND...
check() {
  say "Checking $1"
  "${@:2}" || failed_checks+=("$1")
}

lint_c() {
  local sources

  list_sources sources -name '*.[ch]'
  check clang-format clang-format --dry-run --Werror "${sources[@]}"
  check layering build-aux/lint/check-layering.py libcugraph
  configure "$1" --werror -Ddebug=false
  check warnings ninja -C "$1" -k 0
  check cycles build-aux/lint/check-cycles.py libcugraph graph "$1"
  check clang-tidy build-aux/lint/run-clang-tidy.py "$1"
}

lint_shell() {
  local sources

  list_sources sources -name '*.sh'
  check shellcheck shellcheck --external-sources dev .ci/run tests/run-installed "${sources[@]}"
}

lint_python() {
  local sources mypy=(mypy --config-file build-aux/lint/python.cfg --cache-dir "$1/mypy")

  list_sources sources -name '*.py' -o -name '*.pyi'
  check flake8 flake8 --config build-aux/lint/python.cfg "${sources[@]}"
  list_sources sources -name '*.py' -not -path './tests/*' -not -path '*/gi/overrides/*'
  check mypy "${mypy[@]}" "${sources[@]}"

  # These import each other as gi.overrides.NAME, whereas a script imports its neighbour as NAME.
  list_sources sources -name '*.py' -path '*/gi/overrides/*'
  check "mypy on the override" \
    env MYPYPATH=introspection/python "${mypy[@]}" --explicit-package-bases "${sources[@]}"
}

lint_javascript() {
  local sources

  list_sources sources -name '*.js' -o -name '*.mjs'
  ((${#sources[@]} > 0)) || return 0
  # Debian's modules are not on the path of a Node.js from elsewhere.
  check eslint env NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs \
    eslint --no-eslintrc --config build-aux/lint/eslint.yml --format unix "${sources[@]}"
}

# has_licence_lines FILE...
has_licence_lines() {
  ! grep --files-without-match 'SPDX-License-Identifier: LGPL-2.1-or-later' "$@" | grep .
}

lint_licence() {
  local sources

  list_sources sources -name 'meson.build' -o -name 'meson_options.txt' -o \
    -regextype posix-extended -regex '.*\.(c|h|cu|cuh|ptx|py|js|vala|metadata|sh|in)'
  check "SPDX lines" has_licence_lines "${sources[@]}"
}

# run_lint BUILD-FOLDER
run_lint() {
  cd "$root" || exit
  install_packages "${build_packages[@]}" clang-format clang-tidy eslint flake8 mypy node-js-yaml shellcheck
  lint_c "$1"
  lint_shell
  lint_python "$1"
  lint_javascript
  lint_licence
  ((${#failed_checks[@]} == 0)) || die "Failed checks: ${failed_checks[*]}"
  say "All checks passed"
}
