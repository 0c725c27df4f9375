package main

import (
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/mounts"
)

const usage = `usage: claude-inside --image <tag> --home-volume <name> [--net offline|anthropic-only]
       claude-inside --build-image

Starts a locked-down box for Claude Code, with the token in CLAUDE_CODE_OAUTH_TOKEN
and no repository, and prints its container id for ` + "`sandbox shell` and `sandbox destroy`" + `.

  --image <tag>         the image to run
  --home-volume <name>  the volume at /home/sbx; it outlives the box
  --net <policy>        offline (default), or anthropic-only (experimental)
  --token-by-proxy      with anthropic-only: the box gets a placeholder, and the proxy the token
  --build-image         build the pinned image and print its tag
`

// refused are the flags that someone might expect, and why there are none.
var refused = map[string]string{
	"--token":         "any user of this machine can read an argument list; set " + tokenVariable + " instead",
	"--source-volume": "code from a repository could read the token; use `sandbox create` for repositories",
}

const anthropicOnly = "anthropic-only"

// options are the arguments as they were given.
type options struct {
	image, homeVolume, net    string
	help, buildImage, byProxy bool
}

// parse reports the first bad argument. Of a repeated flag, the last one wins.
func parse(args []string, token string) (options, error) {
	var o options
	values := map[string]*string{"--image": &o.image, "--home-volume": &o.homeVolume, "--net": &o.net}
	for i := 0; i < len(args); i++ {
		name, value, inline := strings.Cut(args[i], "=")
		if values[name] != nil && !inline && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
			i++
			value = args[i]
		}
		switch {
		case refused[name] != "":
			return o, sandbox.Usagef("%s is refused: %s", name, refused[name])
		case holds(args[i], token):
			return o, sandbox.Usagef("an argument holds the token, which belongs in %s alone", tokenVariable)
		case args[i] == "--help" || args[i] == "-h":
			return options{help: true}, nil
		case args[i] == "--build-image":
			o.buildImage = true
		case args[i] == "--token-by-proxy":
			o.byProxy = true
		case values[name] == nil:
			return o, sandbox.Usagef("unknown argument %q", name)
		case value == "":
			return o, sandbox.Usagef("%s requires a value", name)
		default:
			*values[name] = value
		}
	}
	if o.buildImage && o != (options{buildImage: true}) {
		return o, sandbox.Usagef("--build-image takes no other argument")
	}
	return o, nil
}

// holds ignores a placeholder so short that it could be part of any word.
func holds(arg, token string) bool { return len(token) >= 8 && strings.Contains(arg, token) }

// check makes sure that the options and the token describe a box.
func (o options) check(token string) error {
	switch {
	case o.net != "" && o.net != "offline" && o.net != anthropicOnly:
		return sandbox.Usagef("--net must be one of offline, %s (got %q)", anthropicOnly, o.net)
	case o.byProxy && o.net != anthropicOnly:
		return sandbox.Usagef("--token-by-proxy requires --net anthropic-only")
	case o.image == "":
		return sandbox.Usagef("--image is required")
	case o.homeVolume == "":
		return sandbox.Usagef("--home-volume is required")
	case token == "":
		return sandbox.Usagef("%s is not set: export the token that `claude setup-token` prints", tokenVariable)
	}
	if _, err := mounts.Args(mounts.Volume(o.homeVolume, sandbox.HomeDir)); err != nil {
		return sandbox.Usagef("--home-volume takes the name of a docker volume, not %q", o.homeVolume)
	}
	return nil
}
