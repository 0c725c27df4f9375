package sandbox

import (
	"path"
	"strings"
)

// ServiceKind is a server that we know how to set up. It is empty for any other image.
type ServiceKind string

// The kinds, named as their official images are.
const (
	Postgres ServiceKind = "postgres"
	MySQL    ServiceKind = "mysql"
	Redis    ServiceKind = "redis"
	Mongo    ServiceKind = "mongo"
)

// A Service is a server beside a box, on its loopback.
type Service struct {
	Image string `json:"image"`
	// The rest is what the repository expects of it.
	Port      int      `json:"port,omitempty"` // zero is the kind's own
	Hosts     []string `json:"hosts,omitempty"`
	Logins    []Login  `json:"logins,omitempty"`
	Databases []string `json:"databases,omitempty"`
	// Unset are those of the kind's usual variables that the repository sets itself.
	Unset []string `json:"unset,omitempty"`
	// InCI is set for one that a workflow's tests run with.
	InCI bool `json:"-"`
	// Stated is set for one that the settings name. Every box gets it.
	Stated bool `json:"-"`
}

// A Login is an account of a test database, as a workflow or an example names it.
type Login struct {
	User     string `json:"user"`
	Password string `json:"password,omitempty"`
}

// Name is the last part of the image's name.
func (s Service) Name() string {
	name, _, _ := strings.Cut(s.Image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return name
}

// IsLike reports whether two services would do one job.
func (s Service) IsLike(other Service) bool {
	return s.Image == other.Image || s.Kind() != "" && s.Kind() == other.Kind()
}

// Kind goes by Name.
func (s Service) Kind() ServiceKind {
	switch kind := ServiceKind(s.Name()); kind {
	case Postgres, MySQL, Redis, Mongo:
		return kind
	case "mariadb":
		return MySQL
	case "pgvector", "postgis":
		return Postgres
	}
	return ""
}
