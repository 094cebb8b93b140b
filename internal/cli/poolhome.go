package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/pool/local"
)

// poolHome is where pools are kept: on this machine, or on a hub.
type poolHome struct {
	store pool.Store
	// namespace is that of a name given without one. It is empty on this machine.
	namespace string
	// lead calls run while this process is the store's only server.
	lead func(ctx context.Context, run func(context.Context) error) error
	// notify, if set, records the engine's events beside the log.
	notify func(pool.Event)
	// focus, if set, tells the store which namespace a command is about.
	focus func(namespace string)
	// direct is set on this machine, where a claimant can serve itself.
	direct *pool.Direct
}

// homeSettings say where the pools are.
var homeSettings = config.Group{"hub", "state-dir", "config"}

func (a *app) openPools(s *config.Settings) (*poolHome, error) {
	if s.Hub != "" {
		return a.openHub(s)
	}
	store := local.Open(filepath.Join(s.StateDir, "pools"))
	return &poolHome{
		store: store, lead: store.Lead,
		direct: &pool.Direct{Store: store, Probe: pool.APIProbe(s.Retry), Served: store.Served},
	}, nil
}

// key reads [NAMESPACE/]NAME. This machine has no namespaces, so that one
// manifest and one command line serve both homes.
func (h *poolHome) key(name string) pool.Key {
	key := pool.Key{Namespace: h.namespace, Name: name}
	if namespace, rest, found := strings.Cut(name, "/"); found {
		if key.Name = rest; h.namespace != "" && namespace != "" {
			key.Namespace = namespace
		}
	}
	return key
}

// turnTo is key for the pool that the next reads are about. Its admin may have
// rights in its namespace alone, whatever the context's is.
func (h *poolHome) turnTo(name string) pool.Key {
	key := h.key(name)
	if h.focus != nil {
		h.focus(key.Namespace)
	}
	return key
}

// unserved reports whether it is known that no server is running.
func (h *poolHome) unserved() bool { return h.direct != nil && !h.direct.Served() }

const noServer = "no `rosebed pool serve` is running on this machine"
