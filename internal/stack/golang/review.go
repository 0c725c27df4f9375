package golang

// inventory asks Go. Of a vendored module it can tell only what the packages import.
const inventory = `module='{{if not .Main}}{{.Path}}	{{.Version}}	{{with .Replace}}{{.Path}} {{.Version}}{{end}}{{end}}'
[ ! -f go.mod ] || go list -e -m -f "$module" all 2>/dev/null ||
	go list -e -deps -test -f "{{with .Module}}$module{{end}}" ./... 2>/dev/null`
