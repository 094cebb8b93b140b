package cli

import (
	"fmt"
	"os"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/pool/hub"
	"github.com/rosebed/rosebed/internal/timeline"
	"github.com/rosebed/rosebed/internal/ui"
)

// inCluster is the value of --hub for the cluster that runs this pod.
const inCluster = "in-cluster"

// openHub calls nothing yet. Its traffic stays out of --trace, since it carries
// kubeconfigs in base64.
func (a *app) openHub(s *config.Settings) (*poolHome, error) {
	var target kube.Target
	var err error
	if s.Hub == inCluster {
		target, err = kube.InCluster()
	} else {
		target, err = kube.LoadKubeconfig(s.Hub, "")
	}
	if err != nil {
		return nil, fmt.Errorf("hub: %w", err)
	}
	target.Retry = s.Retry
	log := ui.Lines(a.stderr)
	if a.view != nil {
		log = a.progress()
	}
	store, err := hub.Open(hub.Options{
		Target: target, Home: os.Getenv("ROSEBED_HUB_NAMESPACE"), Owner: pipelineRun(),
		Warn: func(message string) { log.Sendf("hub", timeline.KindWarning, "%s", message) },
	})
	if err != nil {
		return nil, err
	}
	return &poolHome{store: store, namespace: target.Namespace, lead: store.Lead, notify: store.Notify, focus: store.Focus}, nil
}
