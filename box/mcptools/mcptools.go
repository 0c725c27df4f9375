// Package mcptools connects the MCP servers of an mcpServers file to package box.
// It stands apart so that a program without it links no MCP client.
package mcptools

import (
	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/internal/codemode/mcpclient"
)

// Servers is for a Command's Tools. Close ends the servers that were started.
type Servers interface {
	box.ToolServers
	Close()
}

// Load reads an mcpServers file, with cfg's environment for its variables. A
// server is started on the host by its first use, so the file must be the user's
// own and never a repository's. Why one failed goes to cfg.Warn.
func Load(path string, cfg box.Config) (Servers, error) {
	if cfg.Warn == nil {
		cfg.Warn = func(string) {}
	}
	servers, err := mcpclient.LoadServers(path, cfg.Env, cfg.Warn)
	if err != nil {
		return nil, err
	}
	return servers, nil
}
