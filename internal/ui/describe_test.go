package ui

import (
	"strings"
	"testing"
)

func TestADescriptionHasNoEmptyRow(t *testing.T) {
	description := struct {
		Channel string   `json:"channel" label:"Channel"`
		Tags    []string `json:"tags" label:"Tags"`
		Private bool     `json:"private" label:"Private"`
		Most    int      `json:"most,omitempty" label:"Most"`
	}{Tags: []string{}}
	var out strings.Builder
	if err := Describe(&out, description); err != nil || strings.Join(strings.Fields(out.String()), " ") != "Private: No" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}
