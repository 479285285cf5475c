#!/usr/bin/env bash
# usage: completion.sh MOBLUR COMPLETION_FILE
# Asks the bash completion as a shell would, and holds it against --help.
set -euo pipefail
moblur=$1
# shellcheck source=/dev/null
source "$2"

offers() {
  COMP_WORDS=(moblur "$@")
  COMP_CWORD=$#
  set +e
  _moblur moblur "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
  printf '%s\n' "${COMPREPLY[@]}" | sort
}

diff <(offers in.exr --method '') - <<<$'classic\nlayered'
diff <(offers in.exr -o "${moblur%?}" | head -n 1) - <<<"$moblur"
offers wed | grep -qx wedge
for command in blur $("$moblur" --help | sed -n '/^Commands/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p'); do
  diff <(offers "$command" --) \
    <("$moblur" "$command" --help | sed -n 's/^  \(-., \)\?\(--[a-z-]*\).*/\2/p' | sort)
done
