// Package mounts makes docker's mount arguments. It knows volumes, tmpfs and overlays
// of our own volumes, and refuses a bind along with any text that docker could read as one.
package mounts

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Type is a kind of mount, as docker names it.
type Type string

// The only types that Args accepts.
const (
	TypeVolume Type = "volume"
	TypeTmpfs  Type = "tmpfs"
)

// Mount is one filesystem in a container. There is no field for driver options,
// since those can back a volume with a host folder.
type Mount struct {
	Type   Type
	Source string // a volume's name; empty for an anonymous volume or a tmpfs
	Target string // a clean absolute path in the container

	ReadOnly bool
	// NoCopy keeps docker from filling and re-owning an empty volume from the image.
	NoCopy bool
	// Labels (key=value) go on a volume that docker has to create.
	Labels []string
	// Size bounds a tmpfs, in bytes; zero leaves docker's default.
	Size int64

	overlay overlay
}

// Volume mounts the named volume, or a new anonymous one if name is empty.
func Volume(name, target string) Mount {
	return Mount{Type: TypeVolume, Source: name, Target: target}
}

// Tmpfs mounts memory that everyone may write to and run programs from.
func Tmpfs(target string, size int64) Mount {
	return Mount{Type: TypeTmpfs, Target: target, Size: size}
}

// BindError is a mount that is a bind, or that could become one.
type BindError struct {
	Mount  Mount
	Reason string
}

func (e *BindError) Error() string {
	return fmt.Sprintf("refusing to mount %q at %q: %s", e.Mount.Source, e.Mount.Target, e.Reason)
}

var (
	volumeName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]+$`)
	// Docker reads --mount as a line of CSV in which the last of a key wins.
	plainField = regexp.MustCompile(`^[^,"'\x00-\x20\x7f]*$`)
)

// Args returns the docker arguments for all of mounts, or none and a *BindError.
func Args(mounts ...Mount) ([]string, error) {
	var args []string
	targets := make(map[string]bool)
	for _, m := range mounts {
		reason := cmp.Or(m.fault(), m.overlayFault(mounts))
		if reason == "" && targets[m.Target] {
			reason = "another mount has the same target"
		}
		if reason != "" {
			return nil, &BindError{m, reason}
		}
		targets[m.Target] = true
		args = append(args, m.args()...)
	}
	return args, nil
}

func (m Mount) fault() string {
	switch {
	case m.Type != TypeVolume && m.Type != TypeTmpfs:
		return fmt.Sprintf("type %q is neither a volume nor a tmpfs", m.Type)
	case m.Type == TypeTmpfs && m.Source != "":
		return "a tmpfs has no source"
	case m.Source != "" && !volumeName.MatchString(m.Source):
		return "a volume's name is two or more letters, digits, '_', '.' or '-', and never a path"
	case !path.IsAbs(m.Target) || path.Clean(m.Target) != m.Target || m.Target == "/":
		return "the target must be a clean absolute path below /"
	case !plainField.MatchString(m.Target) || strings.Contains(m.Target, ":"):
		return "the target holds a comma, a colon, a quote, a space or a control character"
	case !plainField.MatchString(strings.Join(m.Labels, "")):
		return "a label holds a comma, a quote, a space or a control character"
	}
	return ""
}

func (m Mount) args() []string {
	if m.Type == TypeTmpfs {
		// Only --tmpfs takes exec.
		options := "exec,nosuid,nodev,mode=1777"
		if m.ReadOnly {
			options += ",ro"
		}
		if m.Size > 0 {
			options += fmt.Sprintf(",size=%d", m.Size)
		}
		return []string{"--tmpfs", m.Target + ":" + options}
	}
	fields := []string{"type=volume"}
	if m.Source != "" {
		fields = append(fields, "source="+m.Source)
	}
	fields = append(fields, "target="+m.Target)
	if m.ReadOnly {
		fields = append(fields, "readonly")
	}
	if m.NoCopy {
		fields = append(fields, "volume-nocopy")
	}
	for _, label := range m.Labels {
		fields = append(fields, "volume-label="+label)
	}
	return []string{"--mount", strings.Join(append(fields, m.overlayFields()...), ",")}
}
