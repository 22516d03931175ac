# shellcheck shell=bash
# Installs what tenon's scripts need. Source this file.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/tenon

# By their Debian names.
build_packages=(g++ cmake ninja-build libboost-dev libxsimd-dev libeigen3-dev libonnx-dev
  libprotobuf-dev protobuf-compiler)
cli_packages=(libcli11-dev libfmt-dev libre2-dev nlohmann-json3-dev libarchive-dev libbz2-dev
  liblzma-dev libzstd-dev nettle-dev zlib1g-dev)

# Installs those of the named packages that are missing. Without apt it only lists them.
install_packages() {
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This system has no apt, so nothing is installed. Its own versions of these are needed:"
    echo "  $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "These packages are missing; install them as root: ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Prints the folder of programs of a Python environment that holds these requirements.
python_tools() {
  local folder
  folder=$cache/venv-$(sha256sum <"$1" | cut -c1-12)
  if [[ ! -f $folder/complete ]]; then
    echo "Installing $1 into $folder" >&2
    python3 -m venv --clear "$folder" >&2 &&
      "$folder/bin/pip" install --quiet --requirement "$1" >&2 &&
      touch "$folder/complete" || return
  fi
  echo "$folder/bin"
}

# Prints the folder of an environment that holds these packages from conda-forge.
conda_tools() {
  local folder
  folder=$cache/conda-$(sha256sum <<<"$*" | cut -c1-12)
  if [[ ! -f $folder/complete ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "micromamba is needed, to install from conda-forge: $*" >&2
      return 1
    fi
    echo "Installing $* into $folder" >&2
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "$@" >&2 &&
      touch "$folder/complete" || return
  fi
  echo "$folder"
}
