package lease_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/equip"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/gather"
	"github.com/rosebed/rosebed/internal/health"
	"github.com/rosebed/rosebed/internal/kube"
	"github.com/rosebed/rosebed/internal/lifecycle"
	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/spec"
)

const (
	installTime   = 12 * time.Minute
	uninstallTime = 10 * time.Minute
)

var scope = spec.Scope{Owner: "ci", Organization: "org", Environment: "test", Account: "1"}

// ocm is a registry with no compare-and-swap, a search that lags, and a clock of its own.
type ocm struct {
	skew, searchLag time.Duration
	observer        *observer

	mu       sync.Mutex
	clusters []*ocmCluster
	// failEvery makes every nth install fail.
	failEvery int
}

type ocmCluster struct {
	id, name         string
	created, deleted time.Time
	fails            bool
	// writes are the properties that it has had, oldest first.
	writes  []propertiesAt
	markers map[string]cluster.Marker
}

type propertiesAt struct {
	at         time.Time
	properties map[string]string
}

// view is the cluster as it was at a local time, or nil if it did not exist then.
func (o *ocm) view(c *ocmCluster, at time.Time) *cluster.Cluster {
	deleting := !c.deleted.IsZero() && !at.Before(c.deleted)
	if at.Before(c.created) || deleting && at.Sub(c.deleted) > uninstallTime {
		return nil
	}
	v := &cluster.Cluster{ID: c.id, Name: c.name, Created: c.created.Add(o.skew), Account: scope.Account, APIURL: "https://" + c.id}
	for _, w := range c.writes {
		if !w.at.After(at) {
			v.Properties = w.properties
		}
	}
	v.Properties = maps.Clone(v.Properties)
	switch installed := at.Sub(c.created) > installTime; {
	case deleting:
		v.State = cluster.Deleting
	case installed && c.fails:
		v.State, v.Status.Code = cluster.Failed, "OCM3999"
	case installed:
		v.State = cluster.Running
	}
	return v
}

func (o *ocm) byID(id string) *ocmCluster {
	return o.clusters[slices.IndexFunc(o.clusters, func(c *ocmCluster) bool { return c.id == id })]
}

func (o *ocm) undeleted() (ids []string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range o.clusters {
		if c.deleted.IsZero() {
			ids = append(ids, c.id)
		}
	}
	return ids
}

// cloud is one process's connection to ocm. What leases do not depend on does nothing.
type cloud struct {
	lifecycle.Cloud
	*process
	ocm *ocm
}

// ask makes one request.
func (c cloud) ask(ctx context.Context, serve func() error) error {
	return c.request(ctx, &c.world.ocmOutage, func() error {
		c.ocm.mu.Lock()
		defer c.ocm.mu.Unlock()
		return serve()
	})
}

// read retries as the real client does.
func (c cloud) read(ctx context.Context, serve func() error) error {
	return retry.Default.Do(ctx, func() error {
		if err := c.thaw(ctx); err != nil {
			return err
		}
		return c.ask(ctx, serve)
	})
}

func (c cloud) Now() time.Time { return time.Now().Add(c.ocm.skew) }

func (c cloud) Get(ctx context.Context, id string) (found *cluster.Cluster, err error) {
	err = c.read(ctx, func() error {
		if found = c.ocm.view(c.ocm.byID(id), time.Now()); found == nil {
			return cluster.ErrNotFound
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Find lists all clusters when it is given no names.
func (c cloud) Find(ctx context.Context, names ...string) (found []*cluster.Cluster, err error) {
	err = c.read(ctx, func() error {
		found = nil
		for _, stored := range c.ocm.clusters {
			v := c.ocm.view(stored, time.Now().Add(-c.ocm.searchLag))
			if v != nil && (names == nil || slices.Contains(names, v.Name) || slices.Contains(names, v.Marks().Name)) {
				found = append(found, v)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// write makes a request that OCM refuses once a deletion has begun.
func (c cloud) write(ctx context.Context, id string, change func(*ocmCluster)) error {
	return c.ask(ctx, func() error {
		stored := c.ocm.byID(id)
		switch v := c.ocm.view(stored, time.Now()); {
		case v == nil:
			return cluster.ErrNotFound
		case v.State == cluster.Deleting:
			return fail.Invalid.Errorf("the cluster is uninstalling")
		}
		change(stored)
		return nil
	})
}

func (c cloud) SetProperties(ctx context.Context, id string, properties map[string]string) error {
	properties = maps.Clone(properties)
	return c.write(ctx, id, func(stored *ocmCluster) {
		stored.writes = append(stored.writes, propertiesAt{time.Now(), properties})
		c.ocm.observer.heardFrom(c.process)
	})
}

func (c cloud) Delete(ctx context.Context, id string) error {
	return c.write(ctx, id, func(stored *ocmCluster) {
		stored.deleted = time.Now()
		c.ocm.observer.deleted(id, c.process)
	})
}

func (c cloud) ProvesGone(ctx context.Context, id string) (gone bool, err error) {
	err = c.read(ctx, func() error {
		gone = c.ocm.view(c.ocm.byID(id), time.Now()) == nil
		return nil
	})
	return gone && err == nil, err
}

func (c cloud) Draft(lifecycle.Order) lifecycle.Draft { return draft{cloud: c} }

type draft struct {
	lifecycle.Draft
	cloud cloud
}

func (draft) Prepare(ctx context.Context) error { return retry.Sleep(ctx, 5*time.Second) }
func (draft) Discard(context.Context) error     { return nil }

func (d draft) Submit(ctx context.Context, name string, marks spec.Marks) (created *cluster.Cluster, err error) {
	o := d.cloud.ocm
	err = d.cloud.ask(ctx, func() error {
		if slices.ContainsFunc(o.clusters, func(c *ocmCluster) bool { return c.name == name && o.view(c, time.Now()) != nil }) {
			return fail.Refused.Wrap(lifecycle.ErrNameTaken)
		}
		n := len(o.clusters) + 1
		c := &ocmCluster{
			id: fmt.Sprint("cluster-", n), name: name, created: time.Now(), fails: o.failEvery > 0 && n%o.failEvery == 0,
			writes: []propertiesAt{{time.Now(), scope.Properties(marks)}}, markers: map[string]cluster.Marker{},
		}
		o.clusters, created = append(o.clusters, c), o.view(c, time.Now())
		o.observer.heardFrom(d.cloud.process)
		o.observer.note("%s creates %s", d.cloud.process, c.id)
		return nil
	})
	switch {
	case err == nil:
		return created, nil
	case fail.IsPermanent(err):
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", err.Error(), lifecycle.ErrUnanswered)
}

func (cloud) Account(context.Context) (string, error)                           { return scope.Account, nil }
func (cloud) InstallLog(context.Context, string) (string, error)                { return "", nil }
func (cloud) UninstallLog(context.Context, string) (string, error)              { return "", nil }
func (cloud) Equipper() equip.Provider                                          { return bare{} }
func (cloud) EnsureAdmin(context.Context, string, string, string) (bool, error) { return false, nil }
func (cloud) ReapBeside(context.Context, string, string)                        {}
func (cloud) Evidence(string) gather.Provider                                   { return nil }
func (cloud) SweepCluster(context.Context, *cluster.Cluster) error              { return nil }
func (cloud) LeftSomething() bool                                               { return false }
func (cloud) SweepName(context.Context, lifecycle.Leftovers) error              { return nil }

// bare is the equipment of clusters that ask for none.
type bare struct{ equip.Provider }

func (bare) Workers(context.Context, string) ([]cluster.NodePool, error) { return nil, nil }

// api is one process's connection to clusters that are always healthy.
type api struct {
	lifecycle.API
	*process
}

func (api) LogIn(ctx context.Context, _ kube.Target, _, _ string, _ func(string)) (string, error) {
	return "token", retry.Sleep(ctx, time.Second)
}

func (api) Trust(_ context.Context, t kube.Target) kube.Target { return t }

func (api) Wait(ctx context.Context, _ kube.Target, _ health.Rule, settle time.Duration, _ func(health.Verdict)) (health.Verdict, error) {
	return health.Verdict{}, retry.Sleep(ctx, settle)
}

func (a api) Mark(ctx context.Context, t kube.Target, wanted cluster.Marker) (marker cluster.Marker, err error) {
	o := a.world.ocm
	err = retry.Default.Do(ctx, func() error {
		return a.request(ctx, new(outage), func() error {
			o.mu.Lock()
			defer o.mu.Unlock()
			c := o.byID(t.Server[len("https://"):])
			if o.view(c, time.Now()) == nil {
				return errors.New("no such host")
			}
			if _, taken := c.markers[wanted.Name]; !taken {
				c.markers[wanted.Name] = wanted
			}
			marker = c.markers[wanted.Name]
			return nil
		})
	})
	return marker, err
}
