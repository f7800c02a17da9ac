#!/usr/bin/env bash
# Installs what `./run test-slurm` needs, from Debian's packages.
set -euo pipefail
packages=(slurm-wlm munge libpmix-dev iproute2)

installed=$(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null |
  grep -cx installed || true)
((installed < ${#packages[@]})) || exit 0

if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  printf 'error: installing SLURM needs root and apt-get\n  fix: install %s\n' "${packages[*]}" >&2
  exit 1
fi
apt-get update --quiet
DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "${packages[@]}"
