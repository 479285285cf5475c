#!/usr/bin/env bash
# usage: install.sh BUILD_DIRECTORY
# Installs the build, moves the installation, and uses it. scripts/test-package covers the bundled
# libraries, which take too long to copy here.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$CMAKE" --install "$1" --prefix "$work/first" --component moblur >/dev/null
mv "$work/first" "$work/moved"
"$(dirname "$0")/check_installation.sh" "$work/moved"
