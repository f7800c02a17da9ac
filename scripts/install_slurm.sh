#!/usr/bin/env bash
# Installs what `./run test-slurm` needs, from Debian's packages.
set -euo pipefail
packages=(slurm-wlm munge libpmix-dev iproute2)

installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null |
  grep -cx installed || true)
((installed < ${#packages[@]})) || exit 0

as_root=(env)
((EUID == 0)) || as_root=(sudo env)
if ! command -v "${as_root[0]}" >/dev/null || ! command -v apt-get >/dev/null; then
  printf 'error: installing SLURM needs apt-get, and root or sudo\n  fix: install %s\n' "${packages[*]}" >&2
  exit 1
fi
"${as_root[@]}" apt-get update --quiet
"${as_root[@]}" DEBIAN_FRONTEND=noninteractive \
  apt-get install --quiet --yes --no-install-recommends "${packages[@]}"
