# shellcheck shell=bash
# Installs what the project needs and configures builds. Sourced from the project's root.
#
# MOBLUR_DEPS picks the libraries: conda (conda-forge, in .deps/), apt (Debian 12's), or system
# (what CMake finds by itself). The default is conda if it has a client on PATH, and otherwise apt.
# Only conda brings GCC and CMake. The others use those on PATH.

readonly apt_packages=(
  ninja-build libopenexr-dev libimath-dev libopenimageio-dev libopencolorio-dev libtbb-dev
  libhwy-dev libdeflate-dev libisal-dev libcli11-dev libfmt-dev nlohmann-json3-dev doctest-dev
  python3
)

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

conda_client() {
  type -P micromamba || type -P mamba || type -P conda
}

# conda_environment DIRECTORY FILE: makes the environment, unless it was made from this very file.
conda_environment() {
  local directory=$PWD/$1 file=$2 client
  cmp -s "$file" "$directory/made-from.yml" && return
  client=$(conda_client) || fail "$file needs micromamba, mamba or conda on PATH."
  echo "Installing the packages of $file into $1"
  rm -rf "$directory"
  if [[ ${client##*/} == conda ]]; then
    CONDA_ALWAYS_YES=true "$client" env create --quiet --prefix "$directory" --file "$file"
  else
    "$client" env create --yes --quiet --prefix "$directory" --file "$file"
  fi || fail "${client##*/} could not install the packages of $file."
  cp "$file" "$directory/made-from.yml"
}

# apt_install PACKAGE...: asks for root's rights only if one is missing.
apt_install() {
  local package missing=() as_root=()
  type -P apt-get >/dev/null ||
    fail "there is no apt here. Put micromamba on PATH, or see docs/installing.md."
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Sets dependency_set and cmake_options, and puts the set's tools on PATH.
install_dependencies() {
  dependency_set=${MOBLUR_DEPS:-$(conda_client >/dev/null && echo conda || echo apt)}
  cmake_options=()
  case $dependency_set in
    conda)
      conda_environment .deps/build environment.yml
      PATH=$PWD/.deps/build/bin:$PATH
      cmake_options=(-DCMAKE_PREFIX_PATH="$PWD/.deps/build" -DMOBLUR_BUNDLE=ON
        -DCMAKE_CXX_COMPILER="$PWD/.deps/build/bin/g++")
      ;;
    apt) apt_install "${apt_packages[@]}" ;;
    system) ;;
    *) fail "MOBLUR_DEPS is '$dependency_set'. Choose conda, apt or system." ;;
  esac
}

# configure PRESET DIRECTORY: starts afresh if the directory was configured in any other way.
configure() {
  local preset=$1 directory=$2
  install_dependencies
  local recipe
  recipe="$preset $dependency_set $PWD $(cmake --version)"
  [[ -f $directory/build.ninja && $(cat "$directory/configured-for" 2>/dev/null) == "$recipe" ]] && return
  cmake --preset "$preset" -B "$directory" --fresh --log-level=WARNING "${cmake_options[@]}"
  echo "$recipe" >"$directory/configured-for"
}
