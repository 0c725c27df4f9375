package settings

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// Box is what only the user may say. Each key is a flag's name.
type Box struct {
	Net          string   `toml:"net"`
	Allow        []string `toml:"allow"`
	Secrets      []string `toml:"secrets"`
	InstallNet   string   `toml:"install-net"`
	InstallAllow []string `toml:"install-allow"`
	CAFile       string   `toml:"ca-file"`
	Memory       Value    `toml:"memory"`
	Disk         Value    `toml:"disk"`
	CPUs         float64  `toml:"cpus"`
	Pids         int      `toml:"pids"`
	Image        string   `toml:"image"`
	Builder      string   `toml:"builder"`
	AsOf         Value    `toml:"as-of"`
}

// A Section is the user's word on all sources, or on one.
type Section struct {
	Repository
	Box
}

// User is the user's own file. The zero value says nothing.
type User struct {
	Section
	Sources map[string]Section `toml:"sources"`
}

// ReadUser reads the user's file. One that does not exist says nothing.
func ReadUser(name string) (user User, err error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return user, nil
	} else if err != nil {
		return user, sandbox.Usagef("cannot read your settings: %v", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err == nil {
		err = decode(data, &user)
	}
	if err == nil {
		err = user.check()
	}
	if err != nil {
		return user, sandbox.Usagef("%s: %s", name, text.Mask(err.Error()))
	}
	return user, nil
}

func (u *User) check() error {
	for _, name := range slices.Sorted(maps.Keys(u.Sources)) {
		section := u.Sources[name]
		if err := section.Repository.check(); err != nil {
			return fmt.Errorf("for %q: %w", name, err)
		}
		u.Sources[name] = section
	}
	return u.Repository.check()
}

var sizePattern = lazy.Regexp(`^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`)

// ParseSize reads a size as docker does, in powers of 1024.
func ParseSize(value string) (bytes int64, ok bool) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(value))
	if match == nil {
		return 0, false
	}
	size, _ := strconv.ParseFloat(match[1], 64) // too many digits give +Inf
	if match[2] != "" {
		size *= math.Pow(1024, float64(1+strings.Index("kmgt", match[2])))
	}
	return int64(min(size, 1<<50)), size <= 1<<50
}
