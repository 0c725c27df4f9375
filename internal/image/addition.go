package image

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/shell"
)

//go:embed apt.sh
var aptScript string

// additionDir is where an addition's script leaves its result.
const additionDir = "/work/out"

// An addition is a layer between a base and the dependencies. Its script sees
// nothing of a repository, so the result is shared as the base is.
type addition struct {
	name, phase, script string
	to                  string // the result's place in the image
	online              bool
	// tool marks one that comes from the user's mirrors, and that an install can do without.
	tool bool
}

func sharedStep(step stack.Step) addition {
	return addition{
		name: "shared", phase: step.Name, script: step.Script, to: stack.SharedDir[1:],
		online: step.Online, tool: step.Online,
	}
}

// systemPackages unpacks packages from the base's own sources. It does without any of the optional ones.
func systemPackages(required, optional []string) addition {
	settings := fmt.Sprintf("note_prefix=%s required=%s optional=%s\n",
		shell.Quote(stack.NotePrefix), shell.Quote(strings.Join(required, " ")), shell.Quote(strings.Join(optional, " ")))
	script := settings + "(\n" + aptScript + ")\ncd " + additionDir + " && mkdir -p ." + stack.SharedDir +
		" && find . -mindepth 1 -print0 >." + addedList
	return addition{name: "apt", phase: "Adding system packages", script: script, to: ".", online: true}
}

// addLayer returns below, which stands on b, with one more layer.
func (s *Store) addLayer(ctx context.Context, req Request, b *base, below *imageInfo, a addition) (*imageInfo, error) {
	recipe, private, settings := below.ID+"\n"+a.script, b.private, req.Net.CloneScript()
	if mirrors := req.Net.Mirrors(); a.tool && mirrors != "" { // only their users trust what they serve
		recipe, private, settings = recipe+mirrors+s.engine.Namespace, true, req.Net.InstallScript()
	}
	tag, identity := baseTag(a.name, recipe), fmt.Sprintf("%x", sha256.Sum256([]byte(recipe)))
	s.noteUse(tag)
	fresh := func(image *imageInfo) bool {
		return image != nil && image.Config.Labels[labelAddition] == identity && !(a.online && req.Rebuild)
	}
	script := "set -e\n" + a.script
	if a.online {
		script = settings + script
	}
	build := func(helper string) error {
		said, err := s.runScript(ctx, req, helper, script, nil)
		if err != nil {
			return err
		}
		notes, _ := json.Marshal(said.notes) // strings always encode
		labels := s.labels(private, labelAddition+"="+identity, labelAdditionNotes+"="+string(notes))
		return s.withScratch(ctx, req.ID, below.ID, func(scratch string) error {
			return s.commit(ctx, scratch, tag, nil, labels, s.kept(ctx, helper, nil, keptFolder{from: additionDir, to: a.to}))
		})
	}
	if a.tool && s.recall(tag) != "" && !req.Rebuild {
		return below, nil
	}
	image, _, err := s.buildOnce(ctx, tag, fresh, func() error {
		req.Progress.Phase(a.phase)
		return s.withHelper(ctx, container.Spec{ID: req.ID, Image: below.ID, Online: a.online, Workdir: additionDir}, build)
	})
	if errors.As(err, new(*stepError)) {
		if a.tool {
			s.remember(tag, summary(err))
			return below, nil
		}
		if err = fmt.Errorf("%s failed:\n%w", strings.ToLower(a.phase), err); a.online {
			err = sandbox.WithHint(err,
				"check the names against the base's distribution, and your proxy; or name an image that has them with --image")
		}
	}
	return image, err
}
