#!/usr/bin/env bash
# usage: check_installation.sh PREFIX
# Uses an installation from an empty directory: the program, its plug-ins, its files and its library.
set -euo pipefail
prefix=$1
project=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$project/testdata/cross" "$project/tests/package/consumer" .

cat >show.ocio <<'CONFIG'
ocio_profile_version: 2
roles: {default: linear, scene_linear: linear}
displays: {monitor: [!<View> {name: plain, colorspace: linear}]}
colorspaces: [!<ColorSpace> {name: linear}]
CONFIG

set -x
"$prefix/bin/moblur" 'cross/sharp.####.exr' -o 'blur.####.exr'
"$prefix/bin/moblur" wedge cross/sharp.0002.exr --angles 0,180 --ocio-config show.ocio -o wedge.png
"$prefix/bin/moblur-slurm" --help >/dev/null
ls blur.000{1,2,3}.exr wedge.png "$prefix"/share/man/man1/moblur{,-slurm}.1 \
  "$prefix"/share/{bash-completion/completions/moblur,zsh/site-functions/_moblur}

# The library exports what its headers declare, and nothing else.
nm --dynamic --defined-only --demangle "$prefix"/lib*/libmoblur.so |
  sed -E 's/^[^ ]+ . ((typeinfo name|typeinfo|vtable) for )?(moblur::)?([A-Za-z_0-9]+).*/\4/' | sort -u |
  while read -r name; do grep -rqw "$name" "$prefix/include/moblur"; done

"${CMAKE:-cmake}" -S consumer -B consumer/build -DCMAKE_PREFIX_PATH="$prefix" --log-level=WARNING
"${CMAKE:-cmake}" --build consumer/build
consumer/build/consumer
