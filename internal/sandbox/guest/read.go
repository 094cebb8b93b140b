package guest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// selection turns a request's namespace and selectors into a filter.
func selection(r *http.Request, res *resource, namespace string) (func(object) bool, error) {
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil {
		return nil, err
	}
	for _, term := range byField.Requirements() {
		if !selectable(res.zero).Has(term.Field) {
			return nil, fmt.Errorf("field label not supported: %s", term.Field)
		}
	}
	return func(obj object) bool {
		return obj != nil && (namespace == "" || obj.GetNamespace() == namespace) &&
			byLabel.Matches(labels.Set(obj.GetLabels())) && (byField.Empty() || byField.Matches(selectable(obj)))
	}, nil
}

func (e *embedded) get(w http.ResponseWriter, r *http.Request, res *resource, k key) error {
	e.mu.Lock()
	obj := e.store.objects[res][k]
	e.mu.Unlock()
	if obj == nil {
		return apierrors.NewNotFound(res.GroupResource(), k.name)
	}
	writeJSON(w, http.StatusOK, present(r, res, obj))
	return nil
}

// present is obj in the form that r asks for.
func present(r *http.Request, res *resource, obj object) runtime.Object {
	if wantsTable(r) {
		return table(r, res, obj.GetResourceVersion(), obj)
	}
	return obj
}

// list returns everything at once, which the API allows whatever the limit.
func (e *embedded) list(w http.ResponseWriter, r *http.Request, res *resource, matches func(object) bool) error {
	if query := r.URL.Query(); query.Get("continue") != "" || query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact) {
		return unsupported(http.StatusBadRequest, "lists at an earlier resource version")
	}
	e.mu.Lock()
	items, revision := e.store.list(res, matches), strconv.Itoa(e.store.revision)
	e.mu.Unlock()
	if wantsTable(r) {
		writeJSON(w, http.StatusOK, table(r, res, revision, items...))
		return nil
	}
	writeJSON(w, http.StatusOK, struct {
		metav1.TypeMeta
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []object        `json:"items"`
	}{metav1.TypeMeta{APIVersion: res.GroupVersion().String(), Kind: res.kind() + "List"}, metav1.ListMeta{ResourceVersion: revision}, items})
	return nil
}

func (e *embedded) watch(w http.ResponseWriter, r *http.Request, res *resource, matches func(object) bool) error {
	query, ctx := r.URL.Query(), r.Context()
	revision, err := strconv.Atoi(cmp.Or(query.Get("resourceVersion"), "0"))
	if err != nil {
		return apierrors.NewBadRequest("resourceVersion is not one that this server gave")
	}
	if seconds, _ := strconv.Atoi(query.Get("timeoutSeconds")); seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	send := func(kind watch.EventType, obj runtime.Object) {
		// A failed write also ends ctx.
		_ = encoder.Encode(metav1.WatchEvent{Type: string(kind), Object: runtime.RawExtension{Object: obj}})
	}

	if streaming := query.Get("sendInitialEvents") == "true"; streaming || revision == 0 {
		e.mu.Lock()
		items := e.store.list(res, matches)
		revision = e.store.revision
		e.mu.Unlock()
		for _, obj := range items {
			send(watch.Added, present(r, res, obj))
		}
		if streaming {
			mark := res.new()
			mark.SetResourceVersion(strconv.Itoa(revision))
			mark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
			send(watch.Bookmark, mark)
		}
	}
	for {
		e.mu.Lock()
		changes, expired := e.store.since(revision)
		revision = e.store.revision
		changed := e.store.changed
		e.mu.Unlock()
		if expired != nil {
			send(watch.Error, status(expired.ErrStatus))
			return nil
		}
		for _, c := range changes {
			if c.resource != res {
				continue
			}
			switch was, is := matches(c.before), !c.deleted && matches(c.after); {
			case was && is:
				send(watch.Modified, present(r, res, c.after))
			case is:
				send(watch.Added, present(r, res, c.after))
			case was:
				send(watch.Deleted, present(r, res, c.after))
			}
		}
		w.(http.Flusher).Flush()
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
}
