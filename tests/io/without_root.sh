#!/bin/sh
# Runs a program as a user who is not root. That user may be unable to enter the checkout, so the
# program is opened first and started through its descriptor.
set -eu
[ "$(id -u)" = 0 ] || exec "$@"
exec 3<"$1"
shift
cd /
TMPDIR=/tmp exec setpriv --reuid=65534 --regid=65534 --clear-groups /proc/self/fd/3 "$@"
