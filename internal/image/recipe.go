package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dephash"
	"github.com/sandbox/sandbox/internal/image/hostbase"
	"github.com/sandbox/sandbox/internal/nixpacks"
	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
)

// A recipe is one builder's way to a repository's image.
type recipe struct {
	builder  sandbox.Builder
	stacks   []string
	want     want
	plan     stack.Plan
	version  string // the builder's part of the key
	warnings []string
}

// withRecipe calls use with the recipe of the builder that req asks for. Under
// auto, when nixpacks or the use of its recipe fails, it goes on to the
// built-in one.
func withRecipe(ctx context.Context, req Request, use func(recipe) error) error {
	builder := cmp.Or(req.Settings.Builder, sandbox.BuilderAuto)
	program, installed := nixpacks.Find()
	switch {
	case builder == sandbox.BuilderNone:
		return withNothing(ctx, req, use)
	case builder == sandbox.BuilderNixpacks && req.Settings.Image != "":
		return sandbox.Usagef("--image cannot be used with --builder nixpacks, which makes its own base")
	case builder == sandbox.BuilderNixpacks && !installed:
		return sandbox.WithHint(errors.New("nixpacks is not installed"), nixpacks.InstallHint)
	case builder == sandbox.BuilderBuiltin || req.Settings.Image != "":
		return withBuiltin(ctx, req, use, nil)
	case !installed:
		return withBuiltin(ctx, req, use, func(r *recipe) {
			if len(r.stacks) > 0 {
				r.plan.Notes = append(r.plan.Notes, "nixpacks is not installed, so the built-in planner was used")
			}
		})
	}
	r, err := nixpacksRecipe(ctx, req, program)
	if err == nil {
		err = use(r)
	}
	nothing := errors.Is(err, nixpacks.ErrNothingDetected)
	if err == nil || builder == sandbox.BuilderNixpacks || ctx.Err() != nil {
		return err
	}
	if plan, planErr := stack.Builtin(ctx, req.Tree); len(stack.Uncovered(req.Tree)) > 0 || planErr == nil && len(plan.Runtimes) == 0 && !nothing {
		return sandbox.WithHint(err, "no built-in planner covers this repository; --builder none gives a box without dependencies")
	}
	return withBuiltin(ctx, req, use, func(r *recipe) {
		if !nothing {
			r.warnings = append(r.warnings, "the built-in planner was used in place of nixpacks: "+summary(err))
		}
	})
}

// summary is the first line of an error, which a log may follow.
func summary(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return fmt.Sprintf("%.300s", strings.TrimSuffix(line, ":"))
}

func builtinRecipe(req Request, builder sandbox.Builder, plan stack.Plan) (r recipe, err error) {
	r = recipe{builder: builder, plan: plan, want: wantOfficial(plan.Runtimes), version: string(builder)}
	for _, runtime := range plan.Runtimes {
		r.stacks = append(r.stacks, string(runtime.Stack))
	}
	if req.Settings.Image != "" {
		r.want, err = wantNamed(req.Settings.Image)
	}
	return r, err
}

func withBuiltin(ctx context.Context, req Request, use func(recipe) error, explain func(*recipe)) error {
	uncovered := stack.Uncovered(req.Tree)
	gap := fmt.Sprintf("no built-in planner can install %.200s", strings.Join(uncovered, ", "))
	if len(uncovered) > 0 && req.Settings.Image == "" {
		hint := nixpacks.InstallHint
		if req.Settings.Builder == sandbox.BuilderBuiltin {
			hint = "leave out --builder builtin and " + hint
		}
		return sandbox.WithHint(errors.New(gap), hint)
	}
	plan, err := stack.Builtin(ctx, req.Tree)
	if err != nil {
		return err
	}
	r, err := builtinRecipe(req, sandbox.BuilderBuiltin, plan)
	if err != nil {
		return err
	}
	if len(uncovered) > 0 {
		r.warnings = append(r.warnings, gap)
	}
	if explain != nil {
		explain(&r)
	}
	return use(r)
}

// withNothing installs nothing, and gives the repository's toolchain if it can:
// it is the way out when planning or the base fails.
func withNothing(ctx context.Context, req Request, use func(recipe) error) error {
	plan, _ := stack.Builtin(ctx, req.Tree)
	r, err := builtinRecipe(req, sandbox.BuilderNone, stack.Plan{Runtimes: plan.Runtimes})
	if err != nil {
		return err
	}
	if err = use(r); !errors.Is(err, hostbase.ErrNoToolchain) {
		return err
	}
	r.want, r.plan, r.warnings = wantOfficial(nil), stack.Plan{}, []string{"the box has no toolchain: " + summary(err)}
	return use(r)
}

func nixpacksRecipe(ctx context.Context, req Request, program nixpacks.Program) (recipe, error) {
	req.Progress.Phase("Planning with nixpacks")
	plan, err := program.Plan(ctx, req.Tree)
	if err != nil {
		return recipe{}, err
	}
	toolchain := plan.Toolchain()
	r := recipe{builder: sandbox.BuilderNixpacks, stacks: plan.Stacks(), version: plan.Key(), warnings: plan.Warnings,
		want: want{sources: []string{toolchain.From}, private: true, toolchain: &toolchain}}
	if plan.IsStock() {
		if r.plan, err = stack.Builtin(ctx, req.Tree); err != nil {
			return recipe{}, err
		}
		lacking := slices.IndexFunc(r.plan.Runtimes, func(runtime stack.Runtime) bool { return !plan.Provides(runtime) })
		if lacking < 0 && len(r.plan.Runtimes) > 0 {
			return r, nil
		}
		if lacking >= 0 {
			runtime := r.plan.Runtimes[lacking]
			problem := fmt.Sprintf("the nixpacks plan does not provide %s %s", runtime.Stack, runtime.Version)
			if req.Settings.Builder != sandbox.BuilderNixpacks {
				return recipe{}, errors.New(problem)
			}
			if r.warnings = append(r.warnings, problem); len(r.plan.Runtimes) == 1 && string(runtime.Stack) == r.stacks[0] {
				return r, nil
			}
		}
	}
	var whole bool
	if r.plan, whole, err = plan.Install(ctx, req.Tree); whole {
		r.version += fmt.Sprintf("\nsource=%q %s", req.Identity, req.Commit)
	}
	return r, err
}

// tag is a function of all that the installer sees and is told. A namespace is
// in it so that one's prune cannot take an image from under another's create.
func (r recipe) tag(repo, baseIdentity, namespace string) (string, error) {
	var toolchain strings.Builder
	fmt.Fprintf(&toolchain, "%s\nbase=%s\nnamespace=%q\nenv=%q\npath=%q\n", r.version, baseIdentity, namespace, r.plan.Env, r.plan.Path)
	for _, step := range r.plan.Install {
		fmt.Fprintf(&toolchain, "step=%q %q\n", step.Dir, step.Script)
	}
	files := make([]dephash.File, len(r.plan.Inputs))
	var executable []string
	for i, input := range r.plan.Inputs {
		files[i] = dephash.File{Path: input.Path, Data: input.Data}
		if input.Executable {
			executable = append(executable, input.Path)
		}
	}
	slices.Sort(executable)
	fmt.Fprintf(&toolchain, "executable=%q", executable)
	hash, err := dephash.Sum(files, toolchain.String())
	return dephash.Tag(repo, hash), err
}
