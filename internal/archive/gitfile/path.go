package gitfile

import "path/filepath"

// Resolve returns the path that a setting or a link in dir means by name.
func Resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// RealPath follows the links in as much of name as exists.
func RealPath(name string) string {
	if found, err := filepath.EvalSymlinks(name); err == nil {
		return found
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(RealPath(parent), filepath.Base(name))
	}
	return name
}
