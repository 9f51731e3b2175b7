#!/usr/bin/env bash
# Cost-sensitive training and prediction, as a script written for vw would do it.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

for _ in $(seq 50); do
    echo "1:0 2:4 3:9 |parcel letter |route near"
    echo "1:8 2:1 3:5 |parcel box |route near"
    echo "1:9 2:6 3:2 |parcel box |route far"
done | gzip > "$folder/train.vw.gz"

leveret --csoaa 3 -q pr --passes 3 -d "$folder/train.vw.gz" -f "$folder/model"
echo "1 2 3 order7|parcel box |route far" | leveret -t -i "$folder/model" --quiet -p /dev/stdout
