#!/usr/bin/env bash
# Runs one activity of each grain in turn, and stops at the first command that fails.
#
# $1 is the activity. All else comes as variables, so that no value is parsed by a shell or
# shows in a list of processes. For the grain whose turn is N:
#   DIBS_RUN_N_GRAIN       its name
#   DIBS_RUN_N_AGENT       the agent that it names, if any
#   DIBS_RUN_N_COMMAND_I   its command number I, from 0
#   DIBS_RUN_N_ENV_NAME    its variable NAME
# DIBS_RUN_EXPIRES_AT, if set, is the time in UTC from which no command may start.
# DIBS_OUTPUT_DIR is passed on to the commands, which keep their outputs in that folder.

succeed() { # activity
  if [[ $1 == destroy && -d ${DIBS_OUTPUT_DIR-} ]]; then
    rm -r -- "$DIBS_OUTPUT_DIR"
  fi
  exit 0
}

stop_if_expired() { # activity
  [[ ${DIBS_RUN_EXPIRES_AT-} && ! $(date -u +%Y-%m-%dT%H:%M:%SZ) < $DIBS_RUN_EXPIRES_AT ]] || return 0
  printf "The lease ended at %s, and its resources may be someone else's, so no more %s commands run.\n" "$DIBS_RUN_EXPIRES_AT" "$1" >&2
  [[ $1 == destroy ]] && succeed "$1"
  echo 'Set on_expiry = "recreate", or replace the reservation.' >&2
  exit 1
}

# The subshell keeps one grain's variables from the next.
run_command() ( # turn, command
  for DIBS_RUN_VARIABLE in "${!DIBS_RUN_@}"; do
    if [[ $DIBS_RUN_VARIABLE == "DIBS_RUN_$1_ENV_"* ]]; then
      export "${DIBS_RUN_VARIABLE#*_ENV_}=${!DIBS_RUN_VARIABLE}" || exit
    fi
  done
  unset "${!DIBS_RUN_@}"
  exec "$BASH" -c -- "$2"
)

for ((turn = 0; ; turn++)); do
  grain=DIBS_RUN_${turn}_GRAIN agent=DIBS_RUN_${turn}_AGENT
  [[ ${!grain+set} ]] || succeed "$1"
  for ((i = 0; ; i++)); do
    command=DIBS_RUN_${turn}_COMMAND_$i
    [[ ${!command+set} ]] || break
    stop_if_expired "$1"
    if [[ $i == 0 && ${!agent+set} ]]; then
      printf 'The grain "%s" names the agent "%s", but runs on this machine.\n' "${!grain}" "${!agent}" >&2
    fi
    run_command "$turn" "${!command}" || {
      status=$?
      printf 'Command %d of the %s activity of the grain "%s" failed with status %d.\n' $((i + 1)) "$1" "${!grain}" $status >&2
      exit $status
    }
  done
done
