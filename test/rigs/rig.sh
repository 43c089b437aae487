# Sourced by every rig. It starts the rig again in namespaces of its own, in which the only network is
# loopback and every process ends with the rig. Servers keep their files and logs in $RIG_DIR.
set -euo pipefail

if [[ -z ${RIG_DIR-} ]]; then
	RIG_DIR=$(mktemp -d)
	export RIG_DIR
	trap 'rm -rf "$RIG_DIR"' EXIT
	as_root=()
	((EUID == 0)) || as_root=(--map-root-user)
	unshare "${as_root[@]}" --net --uts --pid --mount-proc --kill-child bash "$0" "$@" && exit
	status=$?
	find "$RIG_DIR" -maxdepth 1 -name '*.log' -exec tail -v -n 10 {} + >&2
	exit $status
fi

if (($$ != 1)); then
	echo "RIG_DIR is set, but this is not the first process of a new namespace. Unset it." >&2
	exit 1
fi
ip link set lo up
hostname localhost

servers=()

# start NAME COMMAND... runs a server in the background.
start() {
	"${@:2}" >"$RIG_DIR/$1.log" 2>&1 &
	servers+=($!)
}

# await COMMAND... repeats a command until it succeeds, for as long as every server lives, up to a minute.
await() {
	local end=$((SECONDS + 60)) server
	until "$@" >"$RIG_DIR/await.log" 2>&1; do
		for server in "${servers[@]}"; do kill -0 "$server"; done
		((SECONDS < end))
		sleep 0.2
	done
}
