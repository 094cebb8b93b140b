package cause

import "testing"

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		code, message, name string
		curable, quota      bool
	}{
		{"OCM3055", "", "kms-key", false, false},
		{" ocm3042", "", "aws-quota", false, true},
		{"OCM5011", "VcpuLimitExceeded", "aws-capacity", true, false},
		{"OCM3999", "VcpuLimitExceeded: you asked for too many", "aws-quota", false, true},
		{"OCM5001", "RequestLimitExceeded", "aws-throttling", true, false},
		{"", "TagLimitExceeded", "subnet-tags", false, false},
		{"OCM3999", "Unknown error", "install-error", true, false},
		{"", "", "install-error", true, false},
		{"", "AWS KMS is not configured", "install-error", true, false},
	} {
		got := Lookup(c.code, c.message)
		if got.Name != c.name || got.Curable != c.curable || got.Quota != c.quota {
			t.Errorf("Lookup(%q, %q) = %+v", c.code, c.message, got)
		}
	}
}

func TestNoEntryHidesAnother(t *testing.T) {
	for _, c := range table {
		for _, code := range c.codes {
			if got := Lookup(code, ""); got.Name != c.Name {
				t.Errorf("%s gives %s, want %s", code, got.Name, c.Name)
			}
		}
		for _, phrase := range c.phrases {
			if got := Lookup("", phrase); got.Name != c.Name {
				t.Errorf("%q gives %s, want %s", phrase, got.Name, c.Name)
			}
		}
	}
}
