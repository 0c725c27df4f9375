# shellcheck shell=sh
# Takes the port, and statements to run at each start.
set -e
PATH=$PATH:/usr/sbin
data=$HOME/data
server=$(command -v mariadbd || command -v mysqld)
if [ ! -e "$HOME/made" ]; then
	rm -rf "$data"
	case $server in
	*mariadbd) mariadb-install-db --no-defaults --datadir="$data" --skip-test-db --skip-name-resolve ;;
	*) "$server" --no-defaults --initialize-insecure --datadir="$data" ;;
	esac
	: >"$HOME/made"
fi
printf '%s' "$2" >/tmp/accounts.sql
exec "$server" --no-defaults --datadir="$data" --port="$1" --socket=/tmp/mysql.sock --pid-file=/tmp/mysql.pid \
	--init-file=/tmp/accounts.sql --skip-name-resolve --secure-file-priv=/tmp \
	--character-set-server=utf8mb4 --loose-mysqlx=0
