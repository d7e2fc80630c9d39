#!/usr/bin/env bash
# Prints how many compilers may run at once: one a core, as far as memory allows.
set -euo pipefail

job_kib=$((2 * 1024 * 1024))
free_kib=$(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo)

# In a container, /proc/meminfo describes the host.
limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || echo max)
if [[ $limit != max ]] && ((limit / 1024 < free_kib)); then
  free_kib=$((limit / 1024))
fi

fit=$((free_kib / job_kib))
cores=$(env -u OMP_NUM_THREADS nproc)
echo $((fit < 1 ? 1 : fit < cores ? fit : cores))
