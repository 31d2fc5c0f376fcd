#!/usr/bin/env bash
# usage: try_route.sh find_package|fetch_content|pkg_config|deb BUILD_FOLDER PROGRAM.cpp
#
# Builds and runs PROGRAM.cpp in a temporary folder, getting weft by that route. It gets the
# linkage and the optional parts of BUILD_FOLDER.
set -euo pipefail

route=$1
build=$(readlink -f "$2")
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cp -r "$here/consumer" "$work"
cp "$3" "$work/consumer/main.cpp"
cd "$work"

# The prefix is moved after the install, which shows that no path is baked in.
install_weft() {
  cmake --install "$build" --prefix "$work/staging" >/dev/null
  mv staging prefix
}

fail() { echo "$*" >&2; exit 1; }
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
on_or_off() { if cached "$1" | grep -qixE 'on|1|y|yes|true'; then echo ON; else echo OFF; fi; }
links() { [[ $(ldd "out/$1") == *"$2"* ]]; }

# Each needs a program consumer/with_PART.cpp, so a new part cannot go untried.
mapfile -t parts < <(find "$build" -maxdepth 2 -path "$build/pkgconfig/weft-*.pc" |
  sed 's/.*weft-//; s/[.]pc$//' | grep -vxE 'coro|io')
shared=$(on_or_off BUILD_SHARED_LIBS)
use_hwloc=$(on_or_off WEFT_USE_HWLOC)

is_gcc_12() {
  "${CXX:-c++}" -E -x c++ - >/dev/null 2>&1 <<'END'
#if defined(__clang__) || __GNUC__ > 12
#error
#endif
END
}

# expect_refusal COMMAND...: on g++ 12 it must fail and name the statement, and elsewhere pass.
expect_refusal() {
  local line output
  is_gcc_12 || { "$@"; return; }
  line=$(grep -n 'send(message{text})' consumer/awaits.cxx | cut -d: -f1)
  if output=$("$@" 2>&1) || [[ $output != *"awaits.cxx:$line: error: g++ 12 destroys"* ]]; then
    printf '%s\n' "$output" "line $line of awaits.cxx was not refused by: $*" >&2
    exit 1
  fi
}

# Without --as-needed, whatever was on the link line shows in the program.
build_consumer() {
  cmake -S consumer -B out -DCMAKE_EXE_LINKER_FLAGS="${LDFLAGS:-} -Wl,--no-as-needed" "$@"
  cmake --build out
  out/without_io
  if links without_io liburing; then fail "a program without I/O links liburing"; fi
  expect_refusal cmake --build out --target awaits
}

# build_by_pkg_config PROGRAM MODULE
build_by_pkg_config() {
  local flags
  flags=$(PKG_CONFIG_PATH=$modules:${PKG_CONFIG_PATH:-} pkg-config --cflags --libs "$2")
  # shellcheck disable=SC2086  # Each holds several words.
  "${CXX:-c++}" -std=c++20 ${CXXFLAGS:-} "consumer/$1.cpp" $flags ${LDFLAGS:-} \
    -Wl,-rpath,"$modules/.." -o "out/$1"
}

# expect_declared MODULE FIELD...: the package of each other library that the pkg-config module
# MODULE requires is in one of these fields of the .deb.
expect_declared() {
  local declared required owner
  declared=$(dpkg --field packages/*.deb "${@:2}")
  for required in $(sed -n 's/^Requires[.a-z]*://p' "$(find root -name "$1.pc")"); do
    [[ $required != weft* ]] || continue
    owner=$(dpkg --search "$(pkg-config --path "$required")")
    [[ " ${declared//[,$'\n']/ } " == *" ${owner%%:*} "* ]] ||
      fail "$1 needs ${owner%%:*}, which the .deb lacks in: ${*:2}"
  done
}

case $route in
  find_package)
    install_weft
    build_consumer -DCMAKE_PREFIX_PATH="$work/prefix"
    # The fix that the message gives lets the build go on.
    sed -i 's/co_await out.send(message{text})/message named{text}; co_await out.send(named)/' \
      consumer/awaits.cxx
    cmake --build out --target awaits
    [[ $(find out -name awaits.cxx.o) ]]
    ;;
  fetch_content)
    # A repository of the working tree, so that uncommitted changes are tried too.
    mkdir weft
    cp -r "$here"/../../{CMakeLists.txt,.cmake,coro,examples,include,io,src,tests} weft
    git -C weft init -q -b main
    git -C weft add .
    git -C weft -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm weft
    # This route compiles weft anew, so it is the one to do without hwloc. An archive keeps it,
    # since there the user's own targets have to link it.
    if [[ $shared == ON ]]; then use_hwloc=OFF; fi
    build_consumer -DWEFT_URL="file://$work/weft" -DBUILD_SHARED_LIBS="$shared" \
      -DWEFT_USE_HWLOC="$use_hwloc" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
    ;;
  pkg_config)
    install_weft
    modules=$(dirname "$(find "$work/prefix" -name weft-io.pc)")
    mkdir out
    build_by_pkg_config main weft-io
    for part in "${parts[@]}"; do build_by_pkg_config "with_$part" "weft-$part"; done
    expect_refusal prefix/bin/weft-check-awaits consumer/awaits.cxx
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B "$work/packages"
    dpkg --info packages/*.deb
    dpkg --extract packages/*.deb root
    build_consumer -DCMAKE_PREFIX_PATH="$work/root/usr"
    expect_refusal root/usr/bin/weft-check-awaits consumer/awaits.cxx
    [[ $(dpkg --field packages/*.deb Recommends) == python3* ]]
    for module in weft-coro weft weft-io; do expect_declared $module Depends; done
    for part in "${parts[@]}"; do expect_declared "weft-$part" Depends Suggests; done
    ;;
  *)
    echo "there is no route '$route'" >&2
    exit 2
    ;;
esac

out/main
for part in "${parts[@]}"; do "out/with_$part"; done

if links main libssl; then fail "a program without TLS links OpenSSL"; fi
if [[ $use_hwloc == ON ]] && pkg-config --exists 'hwloc >= 2.8'; then
  links main libhwloc || fail "a build with hwloc does not link it"
elif links main libhwloc; then
  fail "a build without hwloc links it"
fi
if [[ $shared == ON ]]; then
  soname=libweft.so.$(cached CMAKE_PROJECT_VERSION_MAJOR).$(cached CMAKE_PROJECT_VERSION_MINOR)
  links main "$soname " || fail "the program does not ask for $soname"
fi
