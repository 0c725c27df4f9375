package image

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/dockerexec"
	"github.com/sandbox/sandbox/internal/container"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

// withScratch calls use with a container of image that never starts.
func (s *Store) withScratch(ctx context.Context, id, image string, use func(scratch string) error) error {
	scratch, err := s.engine.CreateScratch(ctx, id, image)
	if err != nil {
		return err
	}
	return errors.Join(use(scratch), s.engine.Remove(ctx, scratch))
}

// derive makes tag: the image from, with settings and whatever fill copies into
// it. A commit tags in the same step, so no cancel leaves half an image.
func (s *Store) derive(
	ctx context.Context, id, from, tag string, env, labels []string, fill func(scratch string) error,
) error {
	// A commit keeps the container's labels, and can blank but not remove them.
	blanked := []string{container.LabelOurs + "=", container.LabelID + "=", container.LabelRole + "="}
	settings, err := changes(env, append(blanked, labels...))
	if err != nil {
		return err
	}
	return s.withScratch(ctx, id, from, func(scratch string) error {
		if err := fill(scratch); err != nil {
			return err
		}
		args := slices.Concat([]string{"commit", "--change", `ENTRYPOINT [""]`, "--change", `CMD ["sh"]`}, settings,
			[]string{scratch, tag})
		return s.engine.Docker.Run(ctx, dockerexec.Command{Args: args, Timeout: buildTimeout}).Err()
	})
}

// deriveBase makes a base from images that are on the engine.
func (s *Store) deriveBase(ctx context.Context, req Request, b *base) error {
	bottom, labels := b.images[0].ID, s.labels(b.private, labelBase+"="+b.identity)
	if b.toolchain != nil {
		bottom = b.tag + "-toolchain"
		defer s.discardBuild(ctx, bottom, b.identity)
		if err := s.buildToolchain(ctx, req, *b.toolchain, bottom, labels); err != nil {
			return err
		}
	}
	headers, err := s.nodeHeaders(ctx, req.ID, b.images)
	if err != nil {
		return err
	}
	onPath := slices.IndexFunc(b.sources, func(ref string) bool { return !b.private && strings.HasPrefix(ref, jdkImage) })
	if onPath < 0 {
		onPath = len(b.images)
	}
	env := append(layeredEnv(b.images[:onPath]), headers...)
	return s.derive(ctx, req.ID, bottom, b.tag, env, labels, func(scratch string) error {
		for i := 1; i < len(b.images); i++ {
			err := s.withScratch(ctx, req.ID, b.images[i].ID, func(donor string) error {
				if i >= onPath { // the other JDKs come last
					return s.copyJDK(ctx, donor, scratch, stack.OtherJDK(strings.TrimPrefix(b.sources[i], jdkImage)))
				}
				return s.copyToolchain(ctx, donor, scratch)
			})
			if err != nil {
				return err
			}
		}
		passwd, noPasswd := s.readFile(ctx, scratch, "/etc/passwd")
		group, noGroup := s.readFile(ctx, scratch, "/etc/group")
		profile, noProfile := s.readFile(ctx, scratch, "/etc/profile")
		if err := cmp.Or(noPasswd, noGroup, noProfile); err != nil {
			return err
		}
		return s.copyIn(ctx, scratch, "/", func(w *tar.Writer) error {
			return cmp.Or(writeUser(w, passwd, group), writeProfile(w, profile))
		})
	})
}

// nodeHeaders is the setting that stops node-gyp from downloading the headers
// that an official image has.
func (s *Store) nodeHeaders(ctx context.Context, id string, images []imageInfo) (env []string, err error) {
	i := slices.IndexFunc(images, func(image imageInfo) bool { return image.getenv("NODE_VERSION") != "" })
	if i < 0 || images[i].getenv("npm_config_nodedir") != "" {
		return nil, nil
	}
	err = s.withScratch(ctx, id, images[i].ID, func(scratch string) error {
		header, err := s.readFile(ctx, scratch, "/usr/local/include/node/node_version.h")
		if header != "" {
			env = []string{"npm_config_nodedir=/usr/local"}
		}
		return err
	})
	return env, err
}

// copyToolchain takes the folders where the official images keep theirs.
func (s *Store) copyToolchain(ctx context.Context, from, to string) error {
	for _, dir := range []string{"/usr/local", "/opt", "/usr/share/maven"} {
		err := s.copyOut(ctx, from, dir, func(r io.Reader) error {
			// With no such folder, a copy in must not start: it could fail first, for want of the parent.
			files := bufio.NewReader(r)
			if _, err := files.Peek(1); err != nil {
				return err
			}
			return s.engine.CopyIn(ctx, to, path.Dir(dir), files)
		})
		if err != nil && !container.IsNoSuchPath(err) {
			return err
		}
	}
	return nil
}

func (s *Store) copyJDK(ctx context.Context, from, to, home string) error {
	err := s.copyIn(ctx, to, "/", func(w *tar.Writer) error {
		return w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: home[1:], Mode: 0o755})
	})
	if err != nil {
		return err
	}
	return s.copyOut(ctx, from, "/opt/java/openjdk/.", func(r io.Reader) error {
		return s.engine.CopyIn(ctx, to, home, r)
	})
}

// readFile returns nothing for a file that is missing.
func (s *Store) readFile(ctx context.Context, ref, file string) (string, error) {
	data, err := s.engine.ReadFile(ctx, ref, file, 4<<20)
	if container.IsNoSuchPath(err) {
		return "", nil
	}
	return string(data), err
}

// localeSetting holds only in its own image, which has the locale's files.
var localeSetting = lazy.Regexp(`^(LANG|LANGUAGE|LC_\w+)=`)

// layeredEnv is what the toolchains of images need beyond the first's own
// environment.
func layeredEnv(images []imageInfo) (env []string) {
	dirs := strings.Split(images[0].path(), ":")
	if images[0].getenv("LANG") == "" {
		env = append(env, "LANG=C.UTF-8")
	}
	for i, image := range images {
		// rustup would otherwise try to install what a rust-toolchain file names.
		if version := image.getenv("RUST_VERSION"); version != "" && image.getenv("RUSTUP_HOME") != "" {
			env = append(env, "RUSTUP_TOOLCHAIN="+cmp.Or(image.getenv("RUSTUP_TOOLCHAIN"), version))
		}
		if i > 0 {
			env = append(env, slices.DeleteFunc(slices.Clone(image.Config.Env), localeSetting().MatchString)...)
			own := slices.DeleteFunc(strings.Split(image.path(), ":"), func(dir string) bool {
				return slices.Contains(dirs, dir)
			})
			if home := image.getenv("MAVEN_HOME"); home != "" { // its link in /usr/bin is not copied
				own = append(own, home+"/bin")
			}
			dirs = append(own, dirs...)
			env = append(env, "PATH="+strings.Join(dirs, ":"))
		}
		// Maven's image keeps a folder there for its entry point, and mvnw takes it for arguments.
		if path.IsAbs(image.getenv("MAVEN_CONFIG")) {
			env = append(env, "MAVEN_CONFIG=")
		}
	}
	return env
}
