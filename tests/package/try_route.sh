#!/usr/bin/env bash
# usage: try_route.sh find_package|fetch_content|pkg_config|deb BUILD_FOLDER PROGRAM.cpp
#
# Builds and runs PROGRAM.cpp in a temporary folder, getting weft by that route.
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

has_asio() { [[ -e $build/pkgconfig/weft-asio.pc ]]; }
has_tls() { [[ -e $build/pkgconfig/weft-tls.pc ]]; }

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
  if [[ $(ldd out/without_io) == *liburing* ]]; then
    echo "a program without I/O links liburing" >&2
    exit 1
  fi
  if [[ $(ldd out/main) == *libssl* ]]; then
    echo "a program without TLS links OpenSSL" >&2
    exit 1
  fi
  if has_asio; then out/with_asio; fi
  if has_tls; then out/with_tls; fi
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
    # This route compiles weft anew, so it is the one to do without hwloc.
    build_consumer -DWEFT_URL="file://$work/weft" -DWEFT_USE_HWLOC=OFF -DCMAKE_UNITY_BUILD=ON \
      -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
    if [[ $(ldd out/main) == *libhwloc* ]]; then
      echo "a build without hwloc links it" >&2
      exit 1
    fi
    ;;
  pkg_config)
    install_weft
    modules=$(dirname "$(find "$work/prefix" -name weft-io.pc)")
    mkdir out
    build_by_pkg_config main weft-io
    if has_asio; then
      build_by_pkg_config with_asio weft-asio
      out/with_asio
    fi
    if has_tls; then
      build_by_pkg_config with_tls weft-tls
      out/with_tls
    fi
    expect_refusal prefix/bin/weft-check-awaits consumer/awaits.cxx
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -B "$work/packages"
    dpkg --info packages/*.deb
    dpkg --extract packages/*.deb root
    build_consumer -DCMAKE_PREFIX_PATH="$work/root/usr"
    expect_refusal root/usr/bin/weft-check-awaits consumer/awaits.cxx
    [[ $(dpkg --field packages/*.deb Recommends) == python3* ]]
    ;;
  *)
    echo "there is no route '$route'" >&2
    exit 2
    ;;
esac

out/main
