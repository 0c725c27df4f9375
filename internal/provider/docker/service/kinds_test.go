package service

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox/sandbox/internal/sandbox"
)

func TestAnImageThatExtendsPostgresGetsItsAccountAndVariables(t *testing.T) {
	for _, image := range []string{"pgvector/pgvector:pg16", "postgis/postgis:16-3.4"} {
		s := sandbox.Service{Image: image, Logins: []sandbox.Login{{User: "app"}}}
		env := Env([]sandbox.Service{s})
		if !slices.Contains(env, "DATABASE_URL=postgresql://postgres:postgres@127.0.0.1:5432/postgres") ||
			!slices.Contains(env, "PGUSER=postgres") {
			t.Fatalf("%s gives the variables %q", image, env)
		}
		if sql := kinds[s.Kind()].setup(s); !strings.Contains(sql, `CREATE ROLE "app" SUPERUSER LOGIN;`) {
			t.Errorf("%s starts with %q", image, sql)
		}
	}
}
