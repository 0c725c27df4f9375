//go:build linux

package system

import (
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/test/kit/fixture"
	"github.com/sandbox/sandbox/internal/test/kit/live"
)

const clients = "postgresql-client,redis-tools"

// running counts the test's services that run.
func running(e *live.Env) int {
	return len(strings.Fields(e.Docker("ps", "-q", "--filter", "label="+e.Label(), "--filter",
		"label=ca.sandbox.role=service")))
}

func TestServicesFollowTheirBox(t *testing.T) {
	e := newEnv(t)
	box := e.Create(e.Repo(live.Files{"README": ""}), "--service", "postgres:16", "--service", "redis:7", "--apt", clients)
	const read = `psql -tA "$DATABASE_URL" -c 'select * from words'; redis-cli -u "$REDIS_URL" get word`
	e.Sh(box.ID, `psql -h postgres -c "create table words as select 'one' word"; redis-cli set word uno`)
	for _, id := range strings.Fields(e.Docker("ps", "-q", "--filter", "label="+e.Label(), "--filter",
		"label=ca.sandbox.role=service")) {
		equal(t, e.Docker("inspect", "-f",
			"{{.Config.User}} {{.HostConfig.ReadonlyRootfs}} {{.HostConfig.CapDrop}} {{.HostConfig.Binds}}", id),
			"1000:1000 true [ALL] []")
		equal(t, e.Docker("exec", id, "sh", "-c", "tail -n +3 /proc/net/dev | cut -d : -f 1"), "lo")
	}

	e.Must("stop", box.ID)
	if running(e) != 0 {
		t.Error("a service runs beside a stopped box")
	}
	equal(t, e.Sh(box.ID, read), "one\nuno")

	fork := live.Decode[live.Box](e.Must("fork", box.ID))
	equal(t, e.Sh(fork.ID, `psql -qc "update words set word = word || ' more'"; redis-cli append word s >/dev/null; `+
		read), "one more\nunos")
	e.Must("reset", fork.ID).WantStdout("the data of service-1")
	equal(t, e.Sh(fork.ID, read), "one\nuno")
	e.Must("destroy", fork.ID)

	e.Run("exec", box.ID, "--timeout", "1s", "--", "sleep", "600").Want(124)
	live.Eventually(t, "the services to end with their box", func() bool { return running(e) == 0 })
	equal(t, e.Sh(box.ID, read), "one\nuno")

	e.Sh(box.ID, "echo 'RUN apt install jq' >Dockerfile")
	synced := live.Decode[live.Box](e.Must("sync", box.ID, "--yes"))
	if synced.ContainerID == box.ContainerID || running(e) != 2 || len(e.Containers()) != 3 {
		t.Errorf("after a sync: %+v, in %q", synced, e.Containers())
	}
	equal(t, e.Sh(box.ID, read), "one\nuno")
	e.Must("reset", box.ID)
	equal(t, e.Sh(box.ID, `psql -tAc '\dt' 2>/dev/null; redis-cli exists word`), "0")
}

func TestTestStartsWhatTheRepositoryNames(t *testing.T) {
	e := newEnv(t)
	dir := e.Repo(live.Txtar(`
-- compose.yaml --
services:
  db:
    image: postgres:16-alpine
    environment: [POSTGRES_USER=shop]
  cache: {image: "redis:7"}
  documents: {image: "mongo:0.0"}
  other: {image: "images.test/never-run"}
-- .env.example --
export DATABASE_URL="postgresql://shop:pw@db:5433/orders" # the main one
GREETING='good day'
NODE_ENV=development
-- Makefile --
test:
	@session=$$(psql -tA "$$DATABASE_URL" -c 'select current_user, current_database()'); \
	echo "$$GREETING, $$session, $$(redis-cli -h cache ping)$$NODE_ENV."
`))
	e.Must("test", dir, "--apt", clients).WantStdout("good day, shop|orders, PONG.").WantStderr("without a service",
		"mongo:0.0")
	e.WantNothingLeft()
}

func TestPostgresSortsAsItsImageDoes(t *testing.T) {
	e := newEnv(t)
	e.Must("try", e.Repo(live.Files{"README": ""}), "--service", "postgres:16", "--apt", clients, "--",
		"psql", "-tAc", "select string_agg(w, '' order by w) from unnest(array['B', 'a', 'c']) w").WantStdout("aBc")
}

func TestRedisLoadsItsImagesModules(t *testing.T) {
	e := newEnv(t)
	tag := live.Unique("sbx-service") + "/redis"
	_, err := live.Docker(strings.NewReader("FROM "+fixture.Image(e, "sh", "mkdir", "chmod", "sleep", "grep", "cat")+`
RUN mkdir -p /usr/local/lib/redis/modules && echo x >/usr/local/lib/redis/modules/rejson.so && cd /bin && \
printf '#!/bin/sh\necho "$@" >/tmp/arguments; exec sleep 600' >redis-server && \
printf '#!/bin/sh\n[ -s /tmp/arguments ] && echo PONG' >redis-cli && chmod +x redis-*`), "build", "--network", "none",
		"--label", e.Label(), "-t", tag, "-")
	live.Check(t, err)
	e.Create(e.Repo(live.Files{"README": ""}), "--service", tag)
	service := e.Docker("ps", "-q", "--filter", "label="+e.Label(), "--filter", "label=ca.sandbox.role=service")
	got := e.Docker("exec", service, "cat", "/tmp/arguments")
	if !strings.HasSuffix(got, "--loadmodule /usr/local/lib/redis/modules/rejson.so") {
		t.Errorf("the server got %q", got)
	}
}

func TestMySQL(t *testing.T) {
	e := newEnv(t)
	e.Must("try", e.Repo(live.Files{"README": ""}), "--service", "mysql:8", "--apt", "mariadb-client-core", "--", "sh",
		"-c",
		`mariadb -h "$MYSQL_HOST" -u "$MYSQL_USER" -p"$MYSQL_PASSWORD" -Ne 'select concat(database(), `+
			`6 * 7)' "$MYSQL_DATABASE"`).WantStdout("test42")
}

func TestAnyImageAsAService(t *testing.T) {
	live.Quick(t)
	e := newEnv(t)
	e.Need("curl")
	dir := e.Repo(live.Files{"README": ""})
	slow := fixture.ServiceImage(e, "cd; busybox sleep 2; echo served >index.html; exec busybox httpd -f -p 8080")
	e.Must("try", dir, "--service", slow, "--", "curl", "-sS", "localhost:8080").WantStdout("served")
	e.Run("create", dir, "--service",
		fixture.ServiceImage(e, "echo cannot write >/data")).Want(1).WantStderr("did not start", "Read-only file system")
	e.WantNothingLeft()
}

func TestAServicesDataCountsAgainstTheDiskLimit(t *testing.T) {
	e := newEnv(t)
	box := e.Create(e.Repo(live.Files{"README": ""}), "--service", "redis:7", "--apt", clients, "--disk", "30m")
	const fill = `for i in $(seq 200); do head -c 2000000 /dev/urandom | redis-cli -x set key$i; sleep 0.05; done`
	e.Run("exec", box.ID, "--", "sh", "-c", fill).Want(137).WantStdout(`"diskExceeded":true`)
}
