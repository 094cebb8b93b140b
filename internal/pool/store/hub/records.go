package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/pool"
)

const (
	// recordLabel marks a cluster's record, and recordKey holds it and names its format.
	recordLabel = "rosebed.dev/record"
	recordKey   = "cluster.v1.json"
	// dayLabel marks the history of one day, counted from 1970, in its first format.
	dayLabel = "rosebed.dev/history-v1-day"
)

var recordLabels = labels.Set{recordLabel: "cluster"}

func (s *Store) recordOf(c *pool.Cluster) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.Home, Name: "cluster-" + c.Name, Labels: maps.Clone(recordLabels), ResourceVersion: c.Revision,
	}}
}

// recordReader decodes each record once. A claim waits for several passes, and each pass reads every record.
type recordReader struct {
	mu sync.Mutex
	// decoded holds the records of the last read, by their JSON.
	decoded map[string]*pool.Cluster
}

// read fails on a record that it cannot read: to pass over it would end its claim and leak its cluster.
func (r *recordReader) read(secrets []corev1.Secret) (clusters []*pool.Cluster, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	decoded := make(map[string]*pool.Cluster, len(secrets))
	for _, secret := range secrets {
		data := string(secret.Data[recordKey])
		record := r.decoded[data]
		if record == nil {
			record = new(pool.Cluster)
			if err := json.Unmarshal([]byte(data), record); err != nil {
				const format = "Secret %s/%s holds no readable %s; a newer rosebed may have written it"
				return nil, fail.Damaged.Errorf(format, secret.Namespace, secret.Name, recordKey)
			}
		}
		decoded[data] = record
		c := record.DeepCopy()
		c.Revision = secret.ResourceVersion
		clusters = append(clusters, c)
	}
	r.decoded = decoded
	return clusters, nil
}

// PutCluster implements pool.Store.
func (s *Store) PutCluster(ctx context.Context, c *pool.Cluster) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	secret := s.recordOf(c)
	secret.Data = map[string][]byte{recordKey: data}
	if c.Revision == "" {
		err = s.writer().Create(ctx, secret)
	} else {
		err = s.writer().Update(ctx, secret)
	}
	if err == nil {
		c.Revision = secret.ResourceVersion
	}
	return s.translate("record cluster "+c.Name, err)
}

// RemoveCluster implements pool.Store.
func (s *Store) RemoveCluster(ctx context.Context, c *pool.Cluster) error {
	unchanged := client.Preconditions{ResourceVersion: &c.Revision}
	// A stale caller must not write history either.
	err := s.live.Delete(ctx, s.recordOf(c), unchanged, client.DryRunAll)
	if err == nil {
		err = s.Remember(ctx, c.Usage)
	}
	if err == nil {
		err = s.writer().Delete(ctx, s.recordOf(c), unchanged)
	}
	return s.translate("remove the record of cluster "+c.Name, err)
}

func day(t time.Time) int64 { return max(t.Unix()/(24*60*60), 0) }

// days selects the history after (">") or before ("<") a day.
func days(comparison string, day int64) client.MatchingLabelsSelector {
	selector, _ := labels.Parse(dayLabel + comparison + strconv.FormatInt(max(day, 0), 10)) // The form is fixed.
	return client.MatchingLabelsSelector{Selector: selector}
}

// Remember implements pool.Store. It adds u to its day, which goes on in another ConfigMap when one is full.
func (s *Store) Remember(ctx context.Context, u pool.Usage) error {
	entry, err := json.Marshal(u)
	if err != nil {
		return err
	}
	data := map[string]string{fmt.Sprintf("%s.%d", u.Name, u.CreatedAt.UnixMicro()): string(entry)}
	patch, err := json.Marshal(corev1.ConfigMap{Data: data})
	if err != nil {
		return err
	}
	for part := 1; ; {
		page := &corev1.ConfigMap{Data: data, ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Home,
			Name:      fmt.Sprintf("history-%s-%d", u.GoneAt.UTC().Format(time.DateOnly), part),
			Labels:    map[string]string{dayLabel: strconv.FormatInt(day(u.GoneAt), 10)},
		}}
		err := s.live.Patch(ctx, page.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
		if apierrors.HasStatusCause(err, metav1.CauseTypeTooLong) {
			part++
			continue
		}
		if !apierrors.IsNotFound(err) {
			return err
		}
		// The first entry of a page also drops the pages that are too old to keep.
		if err = s.live.Create(ctx, page); err == nil {
			return s.live.DeleteAllOf(ctx, page, client.InNamespace(page.Namespace), days("<", day(s.Now().Add(-pool.Retention))))
		} else if !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
}

// History implements pool.Store.
func (s *Store) History(ctx context.Context, since time.Time) ([]pool.Usage, error) {
	var pages corev1.ConfigMapList
	if err := s.live.List(ctx, &pages, client.InNamespace(s.Home), days(">", day(since)-1)); err != nil {
		return nil, s.translate("read the history", err)
	}
	// A removal that was repeated after midnight stands in two pages.
	entries := map[string]pool.Usage{}
	for _, page := range pages.Items {
		for key, entry := range page.Data {
			var u pool.Usage
			if err := json.Unmarshal([]byte(entry), &u); err != nil {
				return nil, fmt.Errorf("entry %s of ConfigMap %s: %w", key, page.Name, err)
			}
			if !u.GoneAt.Before(since) {
				entries[key] = u
			}
		}
	}
	return slices.Collect(maps.Values(entries)), nil
}
