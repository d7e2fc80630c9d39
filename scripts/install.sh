#!/usr/bin/env bash
# Installs what the Makefile needs, and does nothing where that is already there.
set -euo pipefail
cd "$(dirname "$0")/.."

PACKAGES=(
  ninja-build ccache mold python3-dev python3-venv ca-certificates
  nlohmann-json3-dev libyaml-cpp-dev libicu-dev libpcre2-dev libcurl4-openssl-dev libxxhash-dev
  libpng-dev libturbojpeg0-dev libsentencepiece-dev libgtest-dev libgmock-dev librapidcheck-dev
)

# Older releases cannot read GCC 16's library.
OLDEST_LLVM=22

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@")
  if ((EUID == 0)); then
    "${command[@]}"
  elif command -v sudo >/dev/null; then
    sudo "${command[@]}"
  else
    echo "error: packages are missing, and there is no sudo" >&2
    echo "  Run as root: $0 $step. docs/install.md has a route that needs no root." >&2
    exit 1
  fi
}

missing() {
  local package
  for package; do
    if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>&1) != installed* ]]; then
      echo "$package"
    fi
  done
}

# The newest that the distribution offers: each release is faster on LibTorch's headers.
llvm_version() {
  apt-cache pkgnames clang-tidy- | sed -n 's/^clang-tidy-\([0-9]*\)$/\1/p' | sort -n | tail -1
}

missing_for_build() { missing "${PACKAGES[@]}"; }
missing_for_tests() { missing iproute2 openmpi-bin; }
missing_for_lint() { missing shellcheck {clang-format,clang-tidy}-"$(llvm_version)"; }

# $1 is a function that lists the packages. It runs again once the package lists are fresh.
install() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu: install the equivalents of ${PACKAGES[*]}" >&2
  elif [[ -n $("$1") ]]; then
    local wanted
    apt_get update
    mapfile -t wanted < <("$1")
    apt_get install --no-install-recommends "${wanted[@]}"
  fi
}

install_lint_packages() {
  # Without package lists, an old LLVM that is installed would pass for the newest.
  if command -v apt-get >/dev/null && [[ -z $(apt-get indextargets) ]]; then apt_get update; fi
  install missing_for_lint
  if [[ $(llvm_version) -lt $OLDEST_LLVM ]]; then
    echo "error: lint needs clang-format and clang-tidy $OLDEST_LLVM or newer, from apt" >&2
    echo "  Use Debian 12 or newer, or add LLVM's own apt repository." >&2
    exit 1
  fi
}

missing_python() { missing python3.11-{dev,venv}; }

# The pinned packages need Python 3.11, which on Ubuntu 22.04 is not python3.
create_venv() {
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    python3 -m venv "$1"
  else
    install missing_python
    python3.11 -m venv "$1"
  fi
}

# Into the environment $1, whose requirements.txt records the last installation that finished.
install_venv() {
  local folder=$1 lines=$2
  if cmp --silent - "$folder/requirements.txt" <<<"$lines"; then return; fi
  [[ -x $folder/bin/pip ]] || create_venv "$folder"
  echo "$lines" >"$folder/wanted.txt"
  "$folder/bin/python" -m pip install --disable-pip-version-check --requirement "$folder/wanted.txt"
  mv "$folder/wanted.txt" "$folder/requirements.txt"
}

# torch_xla's last release pairs with this torch.
requirements_for_xla() { sed 's/^torch==.*/torch==2.9.0\ntorch_xla==2.9.0/' requirements.txt; }

# Makes `import quadriga` find this checkout.
link_package() {
  echo "$PWD/python" >"$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/quadriga.pth"
}

step=${1:-}
case $step in
  packages) install missing_for_build ;;
  test-packages) install missing_for_tests ;;
  lint-packages) install_lint_packages ;;
  venv) install_venv .venv "$(<requirements.txt)" ;;
  xla-venv) install_venv build/xla/venv "$(requirements_for_xla)" ;;
  link-package) link_package ;;
  llvm-version) llvm_version ;;
  *)
    echo "usage: $0 packages | test-packages | lint-packages | venv | xla-venv | link-package | llvm-version" >&2
    exit 2
    ;;
esac
