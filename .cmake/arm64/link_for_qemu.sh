#!/usr/bin/env bash
# usage: link_for_qemu.sh SYSROOT LINK_COMMAND...
#
# Links, and puts a script that runs the program under qemu in that program's place. Tests start
# programs, themselves included, and without this the whole machine would need a binfmt_misc rule.
set -euo pipefail

sysroot=$1
shift
"$@"

program=
while (($#)); do
  case $1 in
    -shared) exit ;;
    -o) program=$(readlink -f "$2") ;;
  esac
  shift
done

mv "$program" "$program.arm64"
# A real CPU. qemu's default has every extension, and is slower.
printf '#!/bin/bash\nexec %q -cpu neoverse-n1 -L %q -0 "$0" %q "$@"\n' \
  "$(command -v qemu-aarch64)" "$sysroot" "$program.arm64" >"$program"
chmod +x "$program"
