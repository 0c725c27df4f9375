package service

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
)

// A kind is a server that we start by its own programs. An official image's
// entry point would write where a hardened container cannot.
type kind struct {
	port int
	// packages hold it in a Debian archive, for a machine that has no image.
	packages []string
	// script takes the port, what setup returns, and the service's Name.
	script string
	setup  func(sandbox.Service) string
	ready  string // has $port; empty waits for it to listen
	env    string // the usual variables, with PORT for the port
}

var (
	//go:embed postgres.sh
	postgresScript string
	//go:embed mysql.sh
	mysqlScript string
	//go:embed redis.sh
	redisScript string
)

func noSetup(sandbox.Service) string { return "" }

var kinds = map[sandbox.ServiceKind]kind{
	sandbox.Postgres: {
		port: 5432, packages: []string{"postgresql"}, script: postgresScript, setup: postgresSetup,
		ready: `PATH=$PATH:$(printf '%s:' /usr/lib/postgresql/*/bin) pg_isready -h 127.0.0.1 -p $port`,
		env: `DATABASE_URL=postgresql://postgres:postgres@127.0.0.1:PORT/postgres
			PGHOST=127.0.0.1 PGPORT=PORT PGUSER=postgres PGPASSWORD=postgres PGDATABASE=postgres
			POSTGRES_HOST=127.0.0.1 POSTGRES_PORT=PORT POSTGRES_USER=postgres POSTGRES_PASSWORD=postgres POSTGRES_DB=postgres`,
	},
	sandbox.MySQL: {
		port: 3306, packages: []string{"mariadb-server-core", "mariadb-server"}, script: mysqlScript, setup: mysqlSetup,
		env: `DATABASE_URL=mysql://test:test@127.0.0.1:PORT/test MYSQL_HOST=127.0.0.1 MYSQL_PORT=PORT
			MYSQL_TCP_PORT=PORT MYSQL_USER=test MYSQL_PASSWORD=test MYSQL_DATABASE=test`,
	},
	sandbox.Redis: {
		port: 6379, packages: []string{"redis-server"}, setup: noSetup,
		script: redisScript,
		ready:  `redis-cli -p $port ping | grep -q PONG`,
		env:    "REDIS_URL=redis://127.0.0.1:PORT REDIS_HOST=127.0.0.1 REDIS_PORT=PORT",
	},
	sandbox.Mongo: {
		port: 27017, setup: noSetup,
		script: `exec mongod --port "$1" --dbpath "$HOME" --bind_ip localhost --nounixsocket`,
		env: `MONGODB_URI=mongodb://127.0.0.1:PORT/test MONGODB_URL=mongodb://127.0.0.1:PORT/test
			MONGO_URL=mongodb://127.0.0.1:PORT/test`,
	},
}

func portOf(s sandbox.Service) int { return cmp.Or(s.Port, kinds[s.Kind()].port) }

// Packages are the system packages that can stand in for a service's image.
func Packages(s sandbox.Service) []string {
	if s.Kind() == sandbox.Postgres && s.Name() != string(sandbox.Postgres) {
		return []string{"postgresql", "postgresql-" + s.Name()}
	}
	return kinds[s.Kind()].packages
}

// Env is what a box is told of its services. Of two with one variable, the first has it.
func Env(services []sandbox.Service) (env []string) {
	for _, s := range slices.Backward(services) {
		for pair := range strings.FieldsSeq(kinds[s.Kind()].env) {
			if name, value, _ := strings.Cut(pair, "="); !slices.Contains(s.Unset, name) {
				env = append(env, name+"="+strings.ReplaceAll(value, "PORT", fmt.Sprint(portOf(s))))
			}
		}
	}
	return env
}

// Aliases are the names under which a box finds its services.
func Aliases(services []sandbox.Service) (names []string) {
	for _, s := range services {
		if names = append(names, s.Hosts...); s.Kind() != "" {
			names = append(names, string(s.Kind()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// The planner has checked that names and passwords hold no quote.

func postgresSetup(s sandbox.Service) string {
	var sql strings.Builder
	databases := slices.Clone(s.Databases)
	for _, login := range s.Logins {
		fmt.Fprintf(&sql, "CREATE ROLE \"%s\" SUPERUSER LOGIN;\n", login.User)
		databases = append(databases, login.User)
	}
	for _, name := range databases {
		fmt.Fprintf(&sql, "CREATE DATABASE \"%s\";\n", name)
	}
	return sql.String()
}

func mysqlSetup(s sandbox.Service) string {
	var sql strings.Builder
	usual := []sandbox.Login{{User: "root"}, {User: "test", Password: "test"}}
	for _, login := range slices.Backward(slices.Concat(s.Logins, usual)) {
		account := fmt.Sprintf("'%s'@'127.0.0.1', '%[1]s'@'::1'", login.User)
		fmt.Fprintf(&sql, "CREATE USER IF NOT EXISTS %s;\nGRANT ALL ON *.* TO %[1]s WITH GRANT OPTION;\n", account)
		for one := range strings.SplitSeq(account, ", ") {
			fmt.Fprintf(&sql, "ALTER USER %s IDENTIFIED BY '%s';\n", one, login.Password)
		}
	}
	for _, name := range append(slices.Clone(s.Databases), "test") {
		fmt.Fprintf(&sql, "CREATE DATABASE IF NOT EXISTS `%s`;\n", name)
	}
	return sql.String()
}
