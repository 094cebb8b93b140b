package readers

import "testing"

func FuzzWordList(f *testing.F) {
	for _, text := range []string{"", "No", "NotReady", "a NotRead", "FailedMoun FailedMount", "it ends with panic: ", "x509"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := troubleWords.anyIn(text), hasAny(text, troubleWords.words); got != want {
			t.Errorf("%q: got %t, want %t", text, got, want)
		}
	})
}
