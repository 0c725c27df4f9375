package version

import "testing"

func TestPick(t *testing.T) {
	lines := []string{"22", "24", "20", "3.12", "3.13", "3.11"}
	for text, want := range map[string]string{
		"": "22", "*": "22", ">=22.12.0": "22", ">22": "24", "<22": "20", "18 - 20": "20", "20.x || 24.x": "24",
		">= 18 <21": "20",
		"~20.11":    "20.11", "^26.1.0": "26.1.0", "=20.1.0": "20.1.0", "<1 >2": "", ">=22.0.0-0": "22",
		"~=3.11": "3.12", "~=3.11.2": "3.11", "==3.13.*": "3.13", ">=3.8, !=3.12.*, <4": "3.13", "^3.13": "3.13",
	} {
		if r, ok := ParseRange(text); !ok || r.Pick(lines) != want {
			t.Errorf("%q: got %q, %v, want %q", text, r.Pick(lines), ok, want)
		}
	}
	for _, text := range []string{"newest", ">=", "pypy3.9", "1 and 2"} {
		if _, ok := ParseRange(text); ok {
			t.Errorf("%q is taken for a range", text)
		}
	}
}

func FuzzPick(f *testing.F) {
	f.Add("^1.2.3 || >=4, !=5.*")
	f.Fuzz(func(t *testing.T, text string) {
		r, _ := ParseRange(text)
		if v := r.Pick(nil); v != Numeric(v) || v != "" && !r.Contains(v) {
			t.Errorf("%q gives %q", text, v)
		}
	})
}

func TestManyRangesTogetherStayReadable(t *testing.T) {
	all := "<4"
	for range 500 {
		all = Both(all, ">=3.9")
	}
	if r, _ := ParseRange(all); !r.Contains("3.12") || r.Contains("3.8") {
		t.Errorf("got %v", r)
	}
}
