package lifecycle

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/rosebed/rosebed/internal/redact"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/timeline"
)

const stateFormat = 1

// record is what this machine knows of one cluster. It is a convenience: without
// it, a login takes a minute longer and nothing else changes.
type record struct {
	Format int        `json:"format"`
	Scope  spec.Scope `json:"scope"`
	// ID is empty until OCM has answered the create.
	ID       string `json:"id"`
	User     string `json:"user"`
	Password string `json:"password"`
	Token    string `json:"token"`

	path string
}

// statePath holds the attempt, which is known before the cluster's id is. That
// comes from a property, which anyone in the organisation may have edited.
func (m *Manager) statePath(name, attempt string) string {
	return filepath.Join(m.StateDir, "clusters", filepath.Base(name+"."+attempt+".json"))
}

func (m *Manager) save(name, attempt, id string, access Access) {
	if m.StateDir == "" {
		return
	}
	path := m.statePath(name, attempt)
	data, err := json.Marshal(record{stateFormat, m.Scope, id, access.User, access.Password, access.Target.Token, ""})
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err == nil {
		err = renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil && access.Target.Token != "" {
		m.Report.Sendf(name, timeline.KindWarning, "the credentials are not kept on this machine: %v", err)
	}
}

// load returns an empty record when there is none that it can use.
func (m *Manager) load(name, attempt string) record {
	if m.StateDir == "" {
		return record{}
	}
	return m.read(m.statePath(name, attempt))
}

func (m *Manager) read(path string) record {
	r := record{path: path}
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &r) != nil || r.Format != stateFormat || r.Scope != m.Scope {
		return record{}
	}
	redact.Add(r.Password, r.Token)
	return r
}

// records are all that this machine has of NAME in our scope.
func (m *Manager) records(name string) (records []record) {
	if m.StateDir == "" {
		return nil
	}
	dir := filepath.Join(m.StateDir, "clusters")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name+".") {
			if r := m.read(filepath.Join(dir, entry.Name())); r.path != "" {
				records = append(records, r)
			}
		}
	}
	return records
}

// forget drops credentials that no cluster will take any more.
func (r record) forget() {
	if r.path != "" {
		_ = os.Remove(r.path)
	}
}
