package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rosebed/rosebed/internal/retry"
	"github.com/rosebed/rosebed/internal/rosa/aws"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// Remove deletes what is due, and records in each item how that went.
//
// Wherever the process is killed, what remains still leads the next sweep to the rest.
// Resources go first, while the identity still leads to their cluster and region. Then
// comes the OIDC config, which only the tags of the provider and the roles can name; then
// the provider, which the roles' trust policies name; and last the roles, which are found by NAME.
func (s *Sweeper) Remove(ctx context.Context, r *Remains) error {
	defer s.announce(r)
	if err := s.removeResources(ctx, r.resources); err != nil {
		for _, id := range r.identities {
			id.withhold(Waiting, "it points to leftovers that could not be deleted")
		}
		return err
	}
	var errs []error
	for _, id := range r.identities {
		if id.config.Status == Due {
			errs = append(errs, s.removeIdentity(ctx, id))
			id.withhold(Waiting, "it points to a part that could not be deleted")
		}
	}
	return errors.Join(errs...)
}

// removeResources deletes kind after kind. It goes on after a failure, since each thing that goes stops billing.
func (s *Sweeper) removeResources(ctx context.Context, items []*Item) error {
	var errs []error
	// What is in use comes free within minutes, unless the thing that uses it could not be deleted.
	waitWhileInUse := true
	for _, kind := range aws.Kinds {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := eachDue(items, string(kind), func(item *Item) error { return s.removeResource(ctx, item, waitWhileInUse) })
		if mayUseOthers := kind != aws.Volume && kind != aws.Snapshot && kind != aws.TargetGroup; err != nil && mayUseOthers {
			waitWhileInUse = false
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s *Sweeper) removeResource(ctx context.Context, item *Item, waitWhileInUse bool) error {
	kind := aws.Kind(item.Kind)
	return s.Retry.Do(ctx, func() error {
		err := s.AWS.Delete(ctx, aws.Resource{Kind: kind, ID: item.ID, Region: item.Region})
		if waitWhileInUse && aws.IsInUse(err) {
			return retry.Again(err, 0)
		}
		if action := aws.UnavailableAction(err); action != "" && slices.Contains(aws.GlobalKinds, kind) {
			return fmt.Errorf("%w: %s", errNotAllowed, action)
		}
		return err
	})
}

// The reasons that an item is passed over.
var (
	errUnmarked = errors.New("it lacks the mark of this identity")
	errAbsent   = errors.New("it was already gone")
	// errNotAllowed is for the calls that the first published policy lacked.
	errNotAllowed = errors.New("a call that its deletion needs is denied or unknown")
)

// eachDue deletes, side by side, the items of a kind that are due.
func eachDue(items []*Item, kind string, remove func(*Item) error) error {
	errs := make([]error, len(items))
	var g errgroup.Group
	g.SetLimit(callsAtOnce)
	for i, item := range items {
		if item.Kind != kind || item.Status != Due {
			continue
		}
		g.Go(func() error {
			switch err := remove(item); {
			case errors.Is(err, errUnmarked), errors.Is(err, errNotAllowed), errors.Is(err, aws.ErrBackup):
				item.Status, item.Proof = Kept, err.Error()
			case errors.Is(err, errAbsent):
				item.Status, item.Proof = Absent, err.Error()
			case err != nil:
				errs[i] = fmt.Errorf("deleting %s %s: %w", item.Kind, item.ID, err)
				item.RecordDeletion(err)
			default:
				item.RecordDeletion(nil)
			}
			return nil
		})
	}
	_ = g.Wait() // Each item has its own error.
	// Things of one kind mostly fail for one reason, which is said once.
	if errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(errs) > 1 {
		// One that is still in use may only be waiting for another of them, whose failure is the cause.
		cause := max(slices.IndexFunc(errs, func(err error) bool { return !aws.IsInUse(err) }), 0)
		return fmt.Errorf("%w\n%d more of that kind could not be deleted either", errs[cause], len(errs)-1)
	}
	return errors.Join(errs...)
}

func (s *Sweeper) removeIdentity(ctx context.Context, id *plannedIdentity) error {
	switch {
	case id.RolePrefix == "" || id.OIDCConfigID == "":
		id.withhold(Kept, "its marks are incomplete")
		return nil
	case id.OIDCConfigID == s.SharedConfig:
		id.withhold(Kept, "the settings share it")
		return nil
	}
	// However old the plan is, this search is the proof.
	inUse, err := s.OCM.IdentityInUse(ctx, id.Identity)
	if err != nil {
		id.withhold(Waiting, "the search for clusters that use it failed")
		return fmt.Errorf("asking whether identity %s is in use: %w", id.RolePrefix, err)
	}
	if inUse {
		id.inUse = true
		id.withhold(Kept, ErrInUse.Error())
		return nil
	}

	deleteConfig := func(config *Item) error {
		err := s.OCM.DeleteOIDCConfig(ctx, config.ID)
		if ocm.IsNotFound(err) {
			return errAbsent
		}
		return err
	}
	deleteProvider := func(item *Item) error {
		provider, readErr := s.AWS.GetOIDCProvider(ctx, item.ID)
		if err := s.checkMark(id.Identity, provider.Tags, readErr); err != nil {
			return err
		}
		return s.AWS.DeleteOIDCProvider(ctx, item.ID)
	}
	deleteRole := func(role *Item) error {
		tags, readErr := s.AWS.RoleTags(ctx, role.ID)
		if err := s.checkMark(id.Identity, tags, readErr); err != nil {
			return err
		}
		return s.AWS.DeleteRole(ctx, role.ID)
	}

	if err := eachDue(id.items(), KindConfig, deleteConfig); err != nil {
		return err
	}
	if err := eachDue(id.items(), KindProvider, deleteProvider); err != nil {
		return err
	}
	return eachDue(id.items(), KindRole, deleteRole)
}

// checkMark takes the outcome of reading a part's own tags, and succeeds only if they are those of the identity.
func (s *Sweeper) checkMark(id spec.Identity, tags map[string]string, readErr error) error {
	tagged, marked := s.Scope.TaggedIdentity(tags)
	switch {
	case aws.IsNotFound(readErr):
		return errAbsent
	case readErr != nil:
		return readErr
	case !marked || tagged.RolePrefix != id.RolePrefix || tagged.OIDCConfigID != id.OIDCConfigID:
		return errUnmarked
	}
	return nil
}

// announce reports in one line what went, and each reason that something was kept.
func (s *Sweeper) announce(r *Remains) {
	var deleted []*Item
	kept := map[string]bool{}
	for _, item := range r.Items() {
		if item.Status == Deleted {
			deleted = append(deleted, item)
		} else if item.Status == Kept && !kept[item.Proof] {
			kept[item.Proof] = true
			s.warnOfLeft(r.Name, "kept %s %s: %s", item.Kind, item.ID, item.Proof)
		}
	}
	if len(deleted) > 0 {
		s.Report.Sendf(r.Name, timeline.KindStep, "deleted %s", Count(deleted))
	}
}

// Count sums up items by kind, such as "1 volume, 8 roles".
func Count(items []*Item) string {
	var kinds []string
	counts := map[string]int{}
	for _, item := range items {
		if counts[item.Kind] == 0 {
			kinds = append(kinds, item.Kind)
		}
		counts[item.Kind]++
	}
	for i, kind := range kinds {
		kinds[i] = text.Count(counts[kind], strings.NewReplacer("-", " ", "oidc", "OIDC", "vpc", "VPC").Replace(kind))
	}
	return strings.Join(kinds, ", ")
}
