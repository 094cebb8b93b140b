package tekton

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// mountedSecret is a Secret that a task mounts, by the task's parameters for its name and its key.
// The tasks mount each as optional, because a pod that lacks a required Secret waits in silence until its timeout.
type mountedSecret struct{ nameParam, keyParam string }

var (
	cloudSecret    = mountedSecret{"konflux-test-infra-secret", "cloud-credential-key"}
	registrySecret = mountedSecret{"oci-credentials-secret", "oci-credentials-secret-key"}
)

// noSecret is the default of a parameter that names a Secret, since a volume's may not be empty.
const noSecret = "none"

// check says what is missing if the Secret of a name has not given a file.
func (m mountedSecret) check(name, file string) error {
	if name == "" || name == noSecret || exists(file) {
		return nil
	}
	keys := keysIn(filepath.Dir(file))
	if len(keys) == 0 {
		return missingSecret(m.nameParam, name)
	}
	return fmt.Errorf("%s: the Secret %s has no key %q; name one of %s", m.keyParam, name, filepath.Base(file), strings.Join(keys, ", "))
}

// settingsDir is where the provision task mounts the Secret that its parameter settings-secret names.
const settingsDir = "/settings"

// NameSettingsSecret adds to an error in the settings, which knows only paths, the Secret that the files come from.
func (s *Step) NameSettingsSecret(err error) error {
	name := s.SettingsSecretName
	if name == "" || name == noSecret {
		return err
	}
	keys := keysIn(settingsDir)
	if len(keys) == 0 {
		return errors.Join(err, missingSecret("settings-secret", name))
	}
	return fmt.Errorf("%w\nThe files in %s are the keys of the Secret %s: %s", err, settingsDir, name, strings.Join(keys, ", "))
}

func missingSecret(param, name string) error {
	return fmt.Errorf("%s: this namespace has no Secret %q, or it is empty; create it, or name another", param, name)
}

// keysIn lists the keys of the Secret that is mounted at dir.
func keysIn(dir string) (keys []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		// The kubelet keeps files of its own beside the keys, whose names begin with two dots.
		if !strings.HasPrefix(entry.Name(), "..") {
			keys = append(keys, entry.Name())
		}
	}
	return keys
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
