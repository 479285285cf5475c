#!/usr/bin/env bash
# usage: full_disk.sh MOBLUR INPUT
# Fills a real 2 MB file system, mounted where only this script sees it. Exits with 77 where the
# system allows no such mount.
set -euo pipefail
moblur=$1 input=$2

if (($# == 2)); then
  disk=$(mktemp -d)
  trap 'rmdir "$disk"' EXIT
  unshare --map-root-user --mount mount -t tmpfs tmpfs "$disk" || exit 77
  unshare --map-root-user --mount "$0" "$@" "$disk"
  exit
fi

set -x
mount -t tmpfs -o size=2m tmpfs "$3"
cd "$3"
blur() { "$moblur" "$input" -o 'out/#.exr' --method classic --skip-existing --keep-going "$@"; }

blur --frames 1 --shutter-angle 90
earlier=$(cksum out/*)
head -c "$(($(df --output=avail -B1 . | tail -n 1) - 100000))" /dev/zero >filler

status=0
log=$(blur 2>&1) || status=$?
[[ $status == 1 && $log == *"No space left on device"*"--frames 1-3" ]]
[[ $(ls -A out) == 0001.exr && $(cksum out/*) == "$earlier" ]]

rm filler
blur
[[ $(ls -A out) == $'0001.exr\n0002.exr\n0003.exr' && $(cksum out/0001.exr) != "$earlier" ]]
