#!/usr/bin/env bash
# usage: measure.sh [COMPILER [RUNS]]
#
# Compiles the same one-shot echo server with weft and with Boost.Asio, turn about.
set -euo pipefail
cd "$(dirname "$0")"
root=../../..

for ((run = 0; run < ${2:-3}; ++run)); do
  for library in weft asio; do
    TIMEFORMAT="$library: %1R s"
    time "${1:-g++}" -std=c++20 -O2 -I$root/{coro/include,include,io/include} \
      -c "with_$library.cpp" -o /dev/null
  done
done
