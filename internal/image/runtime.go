package image

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/host/state"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/version"
)

// An olderRuntime is the failure of an install that has found a pin to have wheels only for an older runtime.
type olderRuntime struct {
	error
	answer string // as in remarks
}

func (o *olderRuntime) Unwrap() error { return o.error }

// runtimesDir keeps each answer under a key of all that its installer saw, so no other repository can have given it.
const runtimesDir = "runtimes"

func (s *Store) learned(req Request, r recipe) string {
	k, _ := r.key(req, "", s.engine.Namespace) // an install reports a fault in it
	answer, _ := state.ReadNote(s.engine.Env, runtimesDir, k.digest)
	return string(answer)
}

// ensureOnFittingRuntime is ensure, on the runtime that the pins turn out to need.
func (s *Store) ensureOnFittingRuntime(ctx context.Context, req Request, r recipe) (Built, error) {
	for tried := r.withRuntime(s.learned(req, r)); ; {
		built, err := s.ensure(ctx, req, tried)
		var older *olderRuntime
		if !errors.As(err, &older) {
			return built, err
		}
		next := tried.withRuntime(older.answer)
		if slices.Equal(next.base.sources, tried.base.sources) {
			return built, err
		}
		k, _ := r.key(req, "", s.engine.Namespace)
		state.Note(s.engine.Env, []byte(older.answer), runtimesDir, k.digest)
		req.Progress.Fail()
		tried, req.Approve = next, nil
	}
}

// withRuntime follows an installer's answer, if that is an older line which the repository allows,
// and the base is ours to choose.
func (r recipe) withRuntime(answer string) recipe {
	words := strings.Fields(answer)
	i := slices.IndexFunc(r.plan.Runtimes, func(have stack.Runtime) bool {
		return len(words) == 3 && string(have.Stack) == words[0] && words[1] == version.Numeric(words[1]) &&
			have.Accepts(words[1]) && version.Compare(words[1], have.Version) < 0
	})
	if i < 0 || !r.base.hostMayStandIn {
		return r
	}
	r.plan.Runtimes = slices.Clone(r.plan.Runtimes)
	runtime := &r.plan.Runtimes[i]
	runtime.Version, runtime.From = words[1], "the wheels of "+words[2]
	runtime.Range = version.Both(runtime.Range, "<="+words[1])
	r.base = officialBase(r.plan.Runtimes)
	r.plan.Notes = append(slices.Clip(r.plan.Notes),
		words[2]+" has no wheel for a newer "+words[0]+" than "+words[1]+", so the box has that")
	return r
}
