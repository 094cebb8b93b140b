package job

import (
	"context"
	"time"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// TimeoutReader asks the cluster that runs this pod how long the pod's whole pipeline may take. Zero means that it has no limit.
type TimeoutReader func(ctx context.Context, api *kube.Client, namespace string) (time.Duration, error)

// CoverTimeout raises the default ttl to the pipeline's timeout, within max-ttl. Nothing renews the lease of a
// pipeline's step, so a longer pipeline would lose its cluster. How long a claim lasts is for its pool to say.
func CoverTimeout(ctx context.Context, host Host, s *config.Settings, name string, read TimeoutReader) {
	if s.Given("ttl") || s.Pool != "" {
		return
	}
	timeout, err := readInCluster(ctx, s, read)
	if err != nil {
		timeline.Reporter(host.Console.Report).Sendf(name, timeline.KindWarning,
			"the ttl is %s, since the pipeline's timeout cannot be read: %v", text.Duration(s.TTL), err)
		return
	}
	s.TTL = min(max(s.TTL, timeout), s.MaxTTL)
}

func readInCluster(ctx context.Context, s *config.Settings, read TimeoutReader) (timeout time.Duration, _ error) {
	target, err := kube.InCluster()
	if err != nil {
		return 0, err
	}
	target.Retry = s.Retry
	api, err := kube.Connect(target)
	if err != nil {
		return 0, err
	}
	defer api.Close()
	err = api.Briefly(ctx, func() (err error) {
		timeout, err = read(ctx, api, target.Namespace)
		return err
	})
	return timeout, err
}
