package cli

import (
	"github.com/sandbox/sandbox/box"
	"github.com/sandbox/sandbox/box/mcptools"
	"github.com/sandbox/sandbox/internal/codemode"
)

// toolOptions are the flags of Code Mode.
type toolOptions struct {
	config  string
	allow   []string
	servers mcptools.Servers
}

func (o *toolOptions) flags() []flag {
	return []flag{
		pathFlag("mcp-config", "FILE", &o.config, "let commands call this file's MCP servers, which run on the host"),
		listFlag("allow-tool", "SERVER/TOOL", &o.allow, "a tool that they may call though it is not read-only; repeatable"),
	}
}

// open reads the file, so that a mistake shows before a box is made. The caller calls close.
func (o *toolOptions) open(s *session) (servers box.ToolServers, allow []string, err error) {
	if o.config != "" {
		if o.servers, err = mcptools.Load(o.config, s.config); err != nil {
			return nil, nil, err
		}
		servers = o.servers
	}
	return servers, o.allow, codemode.Check(servers, o.allow)
}

func (o *toolOptions) close() {
	if o.servers != nil {
		o.servers.Close()
	}
}
