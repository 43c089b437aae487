#!/usr/bin/env bash
# Writes the outputs that the state holds into the folder $1, where the destroy commands read them.
# Each variable DIBS_SAVED_N has the file N, in base64.
set -e -o pipefail
umask 077

for variable in "${!DIBS_SAVED_@}"; do
  mkdir -p "$1"
  printf '%s' "${!variable}" | base64 -d >"$1/${variable#DIBS_SAVED_}"
done
