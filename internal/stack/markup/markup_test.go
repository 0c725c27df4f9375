package markup

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func show(n *Node) string {
	var parts []string
	switch n.Kind() {
	case Missing:
		return "?"
	case Scalar:
		return n.Text()
	case List:
		for _, item := range n.Items() {
			parts = append(parts, show(item))
		}
		return "[" + strings.Join(parts, "|") + "]"
	default:
		for _, key := range n.Keys() {
			parts = append(parts, key+"="+show(n.Get(key)))
		}
		return "{" + strings.Join(parts, "|") + "}"
	}
}

var readers = map[string]Format{
	"json": JSON, "toml": TOML, "yaml": YAML, "ini": INI,
	"setup": func(s string, _ *Budget) (*Node, error) { return SetupArguments(s), nil },
}

var cases = []struct{ format, src, want string }{
	{"json", `{"b":[1.0,true,null],"a":{"c":"\u00e9"}}`, "{b=[1.0|true|?]|a={c=é}}"},
	{"json", "[]", "line 1: expected a JSON object"},
	{"json", "", "line 1: unexpected end of JSON input"},
	{"toml", "a.'b.c' = 1 # x\n[d . e]\nf = [\n 'x', # y\n {g=true},\n]\n[[h]]\n[h.i]\n[[h]]\nj=1979-05-27 07:32:00Z",
		"{a={b.c=1}|d={e={f=[x|{g=true}]}}|h=[{i={}}|{j=1979-05-27 07:32:00Z}]}"},
	{"toml", "a=\"\"\"\nx\\\n  y\"\"\"\"\nb='''\\n'''\nc=\"\\u00e9#\\\"\"\n\"\"=''", `{a=xy"|b=\n|c=é#"|=}`},
	{"toml", "a=1\na=2", `line 2: "a" is defined twice`},
	{"toml", "a='x\nb=1", "line 1: literal strings cannot have new lines"},
	{"toml", "a=word", "line 1: unexpected character U+0077 'w' at start of value"},
	{"toml", "a=" + strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "line 1: nested too deeply"},
	{"yaml",
		"---\na:\n- 'x''s' # c\n-   b: \"#\"\n    c: http://d\n'@e/f': [1, {g: h},\n  ',',\n]\ni: &j\n  k: >\n    l\n" +
			"    m\nn:\n", "{a=[x's|{b=#|c=http://d}]|@e/f=[1|{g=h}|,]|i={k=l m\n}|n=?}"},
	{"yaml", "a: [1", "line 1: did not find expected ',' or ']'"},
	{"yaml", "a:\n    b: 1\n  c: 2", "line 2: did not find expected key"},
	{"yaml", "a: &x {b: 1, c: 2}\nd: {c: 3, <<: *x}", "{a={b=1|c=2}|d={c=3|b=1}}"},
	{"yaml", "a: &x [*x]", "nested too deeply"},
	{"toml", strings.Repeat("a.", 1000) + "a=1", "line 1: nested too deeply"},
	{"ini", "[a]\nb = 1\nc:\n  x>=1\n  ; no\n\n  y\n[d]", "{a={b=[1]|c=[x>=1|y]}|d={}}"},
	{"setup", "A = ['x']\n" + strings.Repeat("A = A + A\n", 64) + "setup(a=A)", "{a=?}"},
	{"setup", "A = {'t': ['x',\n 'y']}\nsetuptools.setup(a=A, b=f(1, c=2), d=dict(e='f'), **k)",
		"{a={t=[x|y]}|b=?|d={e=f}}"},
}

func TestReaders(t *testing.T) {
	for _, c := range cases {
		doc, err := readers[c.format](c.src, &Budget{})
		got := show(doc)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s %.80q:\ngot  %s\nwant %s", c.format, c.src, got, c.want)
		}
	}
}

func TestQuotedStringsSurvive(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a \"'\\#:,=[]{}\n\té")
	for range 1000 {
		text := make([]rune, random.IntN(8))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		for format, layout := range map[string]string{"json": `{"k":[%q]}`, "toml": "k = [%q] # c", "yaml": "k: [%q] # c"} {
			doc, err := readers[format](fmt.Sprintf(layout, string(text)), &Budget{})
			if err != nil || show(doc) != "{k=["+string(text)+"]}" {
				t.Fatalf("%s %q: got %s, %v", format, string(text), show(doc), err)
			}
		}
	}
}

func FuzzReaders(f *testing.F) {
	for _, c := range cases {
		f.Add(c.src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		for format, read := range readers {
			if doc, err := read(src, &Budget{}); err != nil && doc != nil {
				t.Errorf("%s gives both a document and %v", format, err)
			}
		}
	})
}
