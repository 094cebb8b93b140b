package gather

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/rosebed/rosebed/internal/kube"
)

const (
	// The numbers of requests in flight. Logs have their own, since a dead node
	// holds each for a long time.
	listsAtOnce = 16
	logsAtOnce  = 24
	pageSize    = "500"
)

// resource is a kind of object that the API can list.
type resource struct {
	Name, Kind string
	Verbs      []string

	apiVersion string
}

func (r resource) group() string {
	group, _, _ := strings.Cut(r.apiVersion, "/")
	if group == r.apiVersion {
		return ""
	}
	return group
}

func (r resource) folder() string { return cmp.Or(r.group(), "core") }

func (r resource) String() string { return strings.TrimSuffix(r.Name+"."+r.group(), ".") }

func versionPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

var secrets = resource{Name: "secrets", Kind: "Secret", apiVersion: "v1"}

// leftOut are the resources that a dump is better without.
var leftOut = []string{
	// These are named by the token, or by its hash.
	"oauthaccesstokens.oauth.openshift.io", "useroauthaccesstokens.oauth.openshift.io", "oauthauthorizetokens.oauth.openshift.io",
	// The core events again.
	"events.events.k8s.io",
	// Deprecated, and listing it makes the API server probe its neighbours.
	"componentstatuses",
}

// cluster is the part of a job that reads the Kubernetes API.
type cluster struct {
	*job
	client   *kube.Client
	scrubber scrubber
	slots    chan struct{}
	tasks    sync.WaitGroup
}

func (j *job) saveCluster(ctx context.Context) error {
	target, err := j.Target(ctx)
	if err != nil {
		return err
	}
	client, err := kube.Connect(target)
	if err != nil {
		return err
	}
	defer client.Close()
	c := &cluster{job: j, client: client, slots: make(chan struct{}, listsAtOnce)}

	type version struct{ GroupVersion string }
	var discovery struct {
		Groups []struct {
			Versions         []version
			PreferredVersion version
		}
	}
	if err := c.get(ctx, "/apis", nil, &discovery); err != nil {
		return err
	}

	// Nothing else is written until the Secrets' values are known.
	learnt := make(chan struct{})
	defer c.tasks.Wait()
	defer close(learnt)
	c.tasks.Go(func() { c.saveGroup(ctx, []string{"v1"}, learnt) })
	for _, group := range discovery.Groups {
		var versions []string
		for _, v := range append([]version{group.PreferredVersion}, group.Versions...) {
			if v.GroupVersion != "" && !slices.Contains(versions, v.GroupVersion) {
				versions = append(versions, v.GroupVersion)
			}
		}
		c.tasks.Go(func() { c.saveGroup(ctx, versions, learnt) })
	}
	c.miss(ctx, secrets.String(), c.save(ctx, secrets, c.scrubber.learn))
	return nil
}

func (c *cluster) get(ctx context.Context, path string, query url.Values, reply any) error {
	return c.client.Briefly(ctx, func() error { return c.client.Get(ctx, path, query, reply) })
}

// saveGroup saves each resource of an API group in the first version that has it.
func (c *cluster) saveGroup(ctx context.Context, versions []string, learnt <-chan struct{}) {
	seen := append([]string{secrets.String()}, leftOut...)
	for _, apiVersion := range versions {
		var discovery struct{ Resources []resource }
		c.miss(ctx, "the resources of "+apiVersion, c.get(ctx, versionPath(apiVersion), nil, &discovery))
		for _, r := range discovery.Resources {
			if r.apiVersion = apiVersion; slices.Contains(r.Verbs, "list") && !slices.Contains(seen, r.String()) {
				seen = append(seen, r.String())
				c.tasks.Go(func() {
					<-learnt
					c.saveResource(ctx, r)
				})
			}
		}
	}
}

// essential resources explain most failures, so they do not queue behind the rest.
var essential = []string{"pods", "events", "nodes", "clusteroperators.config.openshift.io", "clusterversions.config.openshift.io"}

func (c *cluster) saveResource(ctx context.Context, r resource) {
	if !slices.Contains(essential, r.String()) {
		c.slots <- struct{}{}
		defer func() { <-c.slots }()
	}
	var logs []podLog
	c.miss(ctx, r.String(), c.save(ctx, r, func(o object) {
		if r.String() == "pods" {
			logs = append(logs, logsOf(o)...)
		}
	}))
	c.saveLogs(ctx, logs)
}

// save writes every object of r, page by page, after showing it to see. What
// arrived before a failure is kept.
func (c *cluster) save(ctx context.Context, r resource, see func(object)) (err error) {
	files := &lists{dump: c.dump, resource: r, pending: map[string]*bytes.Buffer{}}
	defer func() { err = errors.Join(err, files.close()) }()

	for query := (url.Values{"limit": {pageSize}}); ; {
		var page struct {
			Metadata struct{ Continue string }
			Items    []json.RawMessage
		}
		if err := c.get(ctx, versionPath(r.apiVersion)+"/"+r.Name, query, &page); err != nil {
			return err
		}
		for _, raw := range page.Items {
			o, err := decode(raw)
			if err != nil {
				return err
			}
			// The items of a built-in list do not say what they are.
			o["apiVersion"], o["kind"] = r.apiVersion, r.Kind
			see(o)
			if err := c.saveObject(files, o); err != nil {
				return err
			}
		}
		if page.Metadata.Continue == "" {
			return nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

func (c *cluster) saveObject(files *lists, o object) error {
	c.scrubber.scrub(o)
	data, err := encode(o)
	metadata := child(o, "metadata")
	list, single := places(files.resource, field(metadata, "namespace"), field(metadata, "name"))
	if err == nil && list != "" {
		err = files.add(list, data)
	}
	if err == nil && single != "" {
		err = c.dump.write(single, data)
	}
	if err == nil {
		c.count(func(r *Report) { r.Objects++ })
	}
	return err
}
