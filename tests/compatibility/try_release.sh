#!/usr/bin/env bash
# usage: try_release.sh COMMIT BUILD_FOLDER
#
# Builds the examples and the manual's code of COMMIT, unchanged, with the weft of BUILD_FOLDER, and
# runs the programs that end by themselves.
set -euo pipefail

commit=$1
build=$(readlink -f "$2")
here=$(dirname "$(readlink -f "$0")")
checkout=$(readlink -f "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

history() { git -C "$checkout" -c safe.directory="$checkout" "$@"; }

if ! history cat-file -e "$commit^{commit}"; then
  echo "$commit is not in this copy's history. Use a full clone, or git fetch --unshallow." >&2
  exit 77
fi

# None of the release's headers or library sources are taken.
mkdir release
history archive "$commit" .cmake README.md docs examples tests/docs | tar -x -C release
cp "$here/release/CMakeLists.txt" release

# An install writes its manifest into the build folder. That of a named component has its own name.
cmake --install "$build" --prefix "$work/prefix" --component Unspecified >/dev/null
cmake -S release -B out -DCMAKE_PREFIX_PATH="$work/prefix" -DCMAKE_UNITY_BUILD=ON \
  -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
cmake --build out -j 2

run() {
  echo "== ${*}"
  "out/bin/$1" "${@:2}"
}

for path in out/bin/*; do
  program=${path##*/}
  case $program in
    # These serve until they get a signal.
    echo_server | http_service | tcp_proxy) ;;
    docs_*) grep -q signal_set "out/tests/docs/${program#docs_}.cpp" || run "$program" ;;
    file_copy)
      run file_copy release/README.md copy
      cmp release/README.md copy
      ;;
    word_count) run word_count release/examples ;;
    *) run "$program" ;;
  esac
done
