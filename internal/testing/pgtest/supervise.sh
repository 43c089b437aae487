# Usage: sh supervise.sh FOLDER_OF_PROGRAMS PORT, in a new folder that holds the file "password".
#
# Each line of standard input starts or crashes the server, by turns. The input ends when the process that
# writes it does, even if that is killed; the server and the folder then go too.
trap '' PIPE
trap 'rm -rf "$PWD"' EXIT

"$1/initdb" --pgdata data --username dibs --pwfile password --auth password --encoding UTF8 --locale C --no-sync >>log 2>&1 ||
	{ cat log >&2 && exit 1; }
echo ready

while read -r _; do
	"$1/postgres" -D data -h 127.0.0.1 -p "$2" -k '' -c max_connections=300 </dev/null >>log 2>&1 &
	echo started
	read -r _
	kill -QUIT $!
	wait $!
	echo stopped
done
