#!/bin/sh
# Usage: fuzz.sh BUILD_FOLDER SECONDS [TARGET...]
# Runs libFuzzer targets, each for SECONDS, starting from tests/fuzz/seeds.
set -eu

build=$1
seconds=$2
shift 2
[ $# -gt 0 ] || set -- csv libsvm arff archive binary model checkpoint tensor problem formula netlist
root=$(dirname "$0")/..
for target in "$@"; do
  mkdir -p "$build/corpus/$target"
  "$build/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=20 -malloc_limit_mb=512 \
    -artifact_prefix="$build/$target-" -dict="$root/tests/fuzz/words.dict" \
    "$build/corpus/$target" "$root/tests/fuzz/seeds" "$root/tests/fixtures"
done
