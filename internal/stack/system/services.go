package system

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/internal/sandbox"
	"github.com/sandbox/sandbox/internal/stack"
	"github.com/sandbox/sandbox/internal/stack/markup"
	"github.com/sandbox/sandbox/internal/text"
	"github.com/sandbox/sandbox/internal/text/lazy"
)

var (
	composeFiles = []string{"compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"}

	// officialImage is all that a repository can have us run, apart from its own code.
	officialImage = lazy.Regexp(`^(?:docker\.io/)?(?:library/)?` +
		`(postgres|mysql|mariadb|redis|mongo|(?:pgvector|ankane)/pgvector|postgis/postgis)` +
		`(:(?:pg|v)?\d[\w.-]{0,40})?(?:[:@].*)?$`)
	hostName      = lazy.Regexp(`^[a-z][a-z0-9_-]{0,62}$`)
	plainName     = lazy.Regexp(`^[A-Za-z_][\w-]{0,62}$`)
	plainPassword = lazy.Regexp(`^[\w.@!%+-]{0,64}$`)
	withDefault   = lazy.Regexp(`^\$\{\w+:?-([^}]*)\}$`)
	publishedPort = lazy.Regexp(`^(?:[\d.]+:)?(\d{4,5}):\d+`)
	// setting matches the name of a variable that tells of a server, and which and what.
	setting = lazy.Regexp(`^(?:\w*_)?(POSTGRES(?:QL)?|PG|MYSQL|MARIADB|REDIS|MONGO(?:DB)?|DB|DATABASE|SQL)_?` +
		`(USER(?:NAME)?|(?:ROOT_)?PASS(?:WORD)?|DB|DATABASE|NAME|PORT)$`)
	addressName = lazy.Regexp(`_UR[LI]$`)

	schemes = map[sandbox.ServiceKind][]string{
		sandbox.Postgres: {"postgres", "pg"}, sandbox.MySQL: {"mysql", "mariadb"},
		sandbox.Redis: {"redis"}, sandbox.Mongo: {"mongo"},
	}
)

// serviceJob is the first test job that names a server that we know.
func serviceJob(r *stack.Repo) *stack.WorkflowJob {
	for _, job := range r.TestJobs() {
		if slices.ContainsFunc(job.Get("services").Select("*.image").Texts(), officialImage().MatchString) {
			return &job
		}
	}
	return nil
}

func jobVariables(job *stack.WorkflowJob) (all []variable) {
	if job != nil {
		for _, table := range slices.Backward(job.Envs()) {
			all = append(all, variablesOf(table)...)
		}
	}
	return all[:min(len(all), maxVariables)]
}

// variablesOf reads a table of variables, or compose's list of them.
func variablesOf(table *markup.Node) (all []variable) {
	pairs := table.Texts()
	for _, name := range table.Keys() {
		pairs = append(pairs, name+"="+table.Get(name).Text())
	}
	for _, pair := range pairs[:min(len(pairs), maxVariables)] {
		name, value, _ := strings.Cut(pair, "=")
		if value = withDefault().ReplaceAllString(value, "$1"); !strings.Contains(value, "${") {
			all = appendPlain(all, name, value)
		}
	}
	return all
}

// addServices goes by the settings, if they have a list. A service there
// still gets the accounts that were found for its kind.
func addServices(r *stack.Repo) {
	found, from := findServices(r)
	stated, isStated := r.Settings.Services()
	if !isStated {
		for _, s := range found {
			r.Decide("services", s.Image, from)
		}
		r.Plan.Services = found
		return
	}
	for _, named := range stated {
		s := sandbox.Service{Image: named.Value}
		if i := slices.IndexFunc(found, s.IsLike); i >= 0 {
			s = found[i]
		}
		s.Image, s.InCI, s.Stated = named.Value, true, true
		if m := officialImage().FindStringSubmatch(s.Image); !named.Own && (m == nil || m[1]+m[2] != s.Image) {
			r.Refuse(named.From, sandbox.WithHint(
				fmt.Errorf("a repository can name only postgres, mysql, mariadb, redis and mongo (got %.80q)", s.Image),
				"remove it there; if you trust the image, pass it as --service"))
		}
		if !slices.ContainsFunc(r.Plan.Services, s.IsLike) {
			r.Plan.Services = append(r.Plan.Services, s)
			r.Decide("services", s.Image, named.From)
		}
	}
}

// findServices goes by the workflows, or else by the compose file.
func findServices(r *stack.Repo) (found []sandbox.Service, from string) {
	job := serviceJob(r)
	var declared *markup.Node
	if job != nil {
		declared, from = job.Get("services"), job.File
	}
	for _, file := range composeFiles {
		if src := r.HintText(file); declared == nil && src != "" {
			doc := markup.Lenient(markup.YAML, src)
			if declared, from = doc.Get("services"), file; doc == nil {
				r.Note("%s cannot be read, so its services are not started; name them with --service", file)
			}
		}
	}
	if declared == nil {
		return nil, ""
	}
	offered := append(jobVariables(job), readEnv(r, exampleIn(r, "."))...)
	own := readEnv(r, envFile)
	for _, name := range declared.Keys() {
		settings := declared.Get(name)
		image := settings.Get("image").Text()
		m := officialImage().FindStringSubmatch(image)
		if m == nil {
			if job != nil {
				r.Note("the service %.100q of %s is not started; if you trust it, pass it as --service", image, job.File)
			}
			continue
		}
		if m[1] == "pgvector/pgvector" && m[2] == "" { // it has no tag "latest"
			m[2] = ":pg17"
		}
		s := server{Service: sandbox.Service{Image: m[1] + m[2], InCI: job != nil}}
		if slices.ContainsFunc(found, s.IsLike) {
			continue
		}
		if hostName().MatchString(name) && name != "localhost" {
			s.Hosts = []string{name}
		}
		s.learn(offered, true)
		s.learn(own, false)
		s.learn(slices.Concat(variablesOf(settings.Get("env")), variablesOf(settings.Get("environment"))), true)
		if m := publishedPort().FindStringSubmatch(cmp.Or(settings.Get("ports").Texts()...)); m != nil && job != nil {
			s.usePort(m[1])
		}
		for _, v := range slices.Concat(offered, own) {
			if v.value != "" && (setting().MatchString(v.name) || addressName().MatchString(v.name)) {
				s.Unset = text.AppendNew(s.Unset, v.name)
			}
		}
		found = append(found, s.Service)
	}
	return found, from
}

// A server is a Service that is being filled in.
type server struct{ sandbox.Service }

const maxNames = 8

// learn takes the accounts, databases and port that variables name. It takes
// passwords only where they are public: a .env may hold real ones.
func (s *server) learn(variables []variable, public bool) {
	var login sandbox.Login
	for _, v := range variables {
		if address, err := url.Parse(v.value); err == nil && address.Host != "" && s.goesBy(address.Scheme) {
			password, _ := address.User.Password()
			s.addLogin(address.User.Username(), password, public)
			s.addDatabase(strings.TrimPrefix(address.Path, "/"))
			s.usePort(address.Port())
		}
		m := setting().FindStringSubmatch(v.name)
		if m == nil || !s.goesBy(m[1]) && !(s.isSQL() && slices.Contains([]string{"DB", "DATABASE", "SQL"}, m[1])) {
			continue
		}
		switch what := m[2]; {
		case strings.HasPrefix(what, "USER"):
			login.User = v.value
		case strings.HasPrefix(what, "ROOT"):
			s.addLogin("root", v.value, public)
		case strings.HasPrefix(what, "PASS"):
			login.Password = v.value
		case what != "PORT":
			s.addDatabase(v.value)
		case s.goesBy(m[1]):
			s.usePort(v.value)
		}
	}
	s.addLogin(login.User, login.Password, public)
}

func (s *server) goesBy(word string) bool {
	word = strings.ToLower(word)
	return slices.ContainsFunc(schemes[s.Kind()], func(name string) bool { return strings.HasPrefix(word, name) })
}

func (s *server) isSQL() bool { return s.Kind() == sandbox.Postgres || s.Kind() == sandbox.MySQL }

func (s *server) addLogin(user, password string, public bool) {
	if !public || s.Kind() != sandbox.MySQL || !plainPassword().MatchString(password) { // PostgreSQL is set to take any
		password = ""
	}
	known := slices.ContainsFunc(s.Logins, func(l sandbox.Login) bool { return l.User == user })
	if s.isSQL() && plainName().MatchString(user) && len(s.Logins) < maxNames && !known {
		s.Logins = append(s.Logins, sandbox.Login{User: user, Password: password})
	}
}

func (s *server) addDatabase(name string) {
	if s.isSQL() && plainName().MatchString(name) && len(s.Databases) < maxNames {
		s.Databases = text.AppendNew(s.Databases, name)
	}
}

func (s *server) usePort(text string) {
	const firstFree = 1024 // a lower one takes a capability
	if port, err := strconv.ParseUint(text, 10, 16); err == nil && port >= firstFree && s.Port == 0 {
		s.Port = int(port)
	}
}
