#!/usr/bin/env bash
# The latency of /health, first on an idle service and then while /words keeps every worker busy.
# Needs wrk, and a release build of examples/http_service.
set -euo pipefail

service=${1:?usage: http_health.sh HTTP_SERVICE [SECONDS]}
seconds=${2:-10}
threads=$(nproc)
scratch=$(mktemp -d)
# shellcheck disable=SC2046  # One word for each job.
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -r "$scratch"' EXIT

# 4 MB of words, 50,000 of them distinct.
awk 'BEGIN { for (i = 0; i < 400000; ++i) printf "word%05d ", (i * 7919) % 50000 }' >"$scratch/body"
cat >"$scratch/words.lua" <<EOF
wrk.method = "POST"
wrk.body = io.open("$scratch/body"):read("*a")
EOF
# With a pause between probes, they meet the workers at any moment and add no load of their own.
echo 'function delay() return 2 end' >"$scratch/probe.lua"

mkfifo "$scratch/output"
"$service" --port 0 --threads "$threads" --access-log /dev/null >"$scratch/output" &
read -r _ _ url <"$scratch/output"

probe() {
  wrk -t1 -c1 -d"$seconds" --latency -s "$scratch/probe.lua" "$url/health" | tail -n +3
}

echo "== /health, idle"
probe

echo "== /health, while $((4 * threads)) connections post 4 MB each to $threads workers"
wrk -t1 -c$((4 * threads)) -d$((seconds + 1)) --timeout 60 -s "$scratch/words.lua" "$url/words" \
  >"$scratch/load" &
load=$!
probe
wait $load

echo "== /words meanwhile"
tail -n +3 "$scratch/load"
