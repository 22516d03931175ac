# shellcheck shell=bash
# The system packages that tenon's scripts need, by their Debian names. Source this file.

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
