package egress

import (
	"context"
	"io"
	"runtime"

	"github.com/sandbox/sandbox/internal/guest"
)

// sidecarImage returns the sidecar's cached image, and the command that runs the
// program in it. It is not the box's image, whose variables and files the
// repository has a say in.
func sidecarImage(ctx context.Context, b guest.Builder) (ref string, argv []string, err error) {
	target, err := b.Engine.Docker.Detect(ctx)
	if err != nil {
		return "", nil, err
	}
	p := program{argv: []string{binDir + "/" + programName}}
	write := func(w io.Writer) (err error) {
		if p.executable, err = b.Executable(ctx, Proxy()); err != nil {
			return err
		}
		return p.writeRoot(w)
	}
	if selfServes.Load() && runtime.GOOS == "linux" && runtime.GOARCH == target.Arch {
		if own, err := ownProgram(); err == nil {
			p, write = own, own.writeRoot
		}
	}
	ref, err = b.Images.Scratch(ctx, "egress-proxy-"+p.fingerprint(target.Arch, b.Engine.Namespace), write)
	return ref, p.argv, err
}
