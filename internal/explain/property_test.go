package explain_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	goyaml "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/explain/readers"
	"github.com/rosebed/rosebed/internal/fail"
)

// Whatever a message holds and whichever library wrote the list, splitting and
// pruning it must not change what the parser reads.
func TestYAMLReadsAsItWasWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 8))
	pieces := []string{
		"uid: x", "\n", "\n\n", "- ", "  ", "# note", "managedFields:", "'", `"`, "---", "items:", "&a", "*a", "null", ": ", "\t", "é", "{", "|",
		"kind: List", strings.Repeat("long words ", 12),
	}
	for range 150 {
		var items []map[string]any
		var want []string
		for i := range 1 + random.IntN(5) {
			text := func() (s string) {
				for range random.IntN(7) {
					s += pieces[random.IntN(len(pieces))]
				}
				return s
			}
			want = append(want, "m"+text())
			items = append(items, map[string]any{
				"action": text(), "kind": "Event", "message": want[i], "reason": "R", "type": "Normal",
				"related":  []any{text(), map[string]any{"message": text()}},
				"metadata": map[string]any{"annotations": map[string]any{"a b": text(), "name": text()}, "name": fmt.Sprint("e", i)},
			})
		}
		for _, marshal := range []func(any) ([]byte, error){yaml.Marshal, goyaml.Marshal} {
			list, err := marshal(map[string]any{"apiVersion": "v1", "items": items, "kind": "List"})
			expect.NoError(t, err)
			if goyaml.Unmarshal(list, new(any)) != nil {
				continue // The library cannot read all that it writes.
			}
			f, err := readers.Read(t.Context(), readers.Input{Files: inputs(string(list)).Files})
			expect.NoError(t, err)
			var got []string
			for _, e := range f.Events {
				got = append(got, e.Message)
			}
			if expect.Same(t, "messages", got, want); len(f.Unread) > 0 || t.Failed() {
				t.Fatalf("%v in:\n%s", f.Unread, list)
			}
		}
	}
}

func TestALogThatStopsIsIncomplete(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 9))
	log := fixture(t, "task.log")
	whole := ofText(t, log).Runs[0].Milestones
	for _, form := range []string{log, collapse(log)} {
		for range 150 {
			cut := form[:50+random.IntN(len(form)-55)]
			r := ofText(t, cut)
			if r.Verdict != facts.Incomplete || len(r.Runs) != 1 {
				t.Fatalf("%s, with %d runs, for:\n%s", r.Verdict, len(r.Runs), cut)
			}
			for _, m := range r.Runs[0].Milestones {
				if want, _ := whole.Get(m.Name); m != want {
					t.Fatalf("invented %v, for:\n%s", m, cut)
				}
			}
		}
	}
}

func seeds(t testing.TB, extension string) (all [][]byte) {
	for _, dir := range []string{"testdata", filepath.Join("rules", "testdata")} {
		paths, _ := filepath.Glob(filepath.Join(dir, "*."+extension))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			expect.NoError(t, err)
			all = append(all, data, []byte(collapse(string(data))))
		}
	}
	return all
}

// survive requires an answer that can be shown in every form, or a refusal.
func survive(t *testing.T, data []byte) {
	r, err := explain.Explain(t.Context(), inputs(string(data)))
	if err != nil {
		if !fail.IsPermanent(err) {
			t.Fatal(err)
		}
		return
	}
	out := onScreen(t, r, 80, true) + asJSON(t, r)
	hasNullList := strings.Contains(out, `": null`) && !strings.Contains(string(data), "null")
	if strings.ContainsRune(out, '\x1b') || hasNullList {
		t.Fatalf("%q gives:\n%q", data, out)
	}
	expect.NoError(t, r.WriteHTML(io.Discard))
}

func TestMangledInputIsSurvived(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 10))
	all := seeds(t, "*")
	for range 600 {
		a, b := all[random.IntN(len(all))], all[random.IntN(len(all))]
		data := append(append([]byte{}, a[:random.IntN(len(a))]...), b[random.IntN(len(b)):]...)
		data[random.IntN(len(data))] = byte(random.IntN(256))
		survive(t, data)
	}
}

// fuzzReader starts from the fixtures that have one of the extensions, and so go to one reader.
func fuzzReader(f *testing.F, extensions ...string) {
	for _, extension := range extensions {
		for _, seed := range seeds(f, extension) {
			f.Add(seed)
		}
	}
	f.Fuzz(survive)
}

func FuzzTablesAndDescriptions(f *testing.F) {
	for paste := range strings.SplitSeq(fixture(f, "pastes.txt"), "\n=== ") {
		f.Add([]byte(paste))
	}
	fuzzReader(f, "txt")
}

func FuzzLogs(f *testing.F) { fuzzReader(f, "log") }
func FuzzYAML(f *testing.F) { fuzzReader(f, "yaml") }
func FuzzJSON(f *testing.F) { fuzzReader(f, "json") }
