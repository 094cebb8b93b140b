// Package listing lists the clusters of a scope, with their expiry and cost.
package listing

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/ui"
)

// Row is one cluster.
type Row struct {
	Name        string    `json:"name"`
	ClusterName string    `json:"clusterName"`
	ID          string    `json:"id"`
	Owner       string    `json:"owner"`
	State       string    `json:"state"`
	Version     string    `json:"version"`
	Region      string    `json:"region"`
	Pool        string    `json:"pool"`
	CreatedAt   time.Time `json:"createdAt"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	Expired     bool      `json:"expired"`
	// HourlyCost is 0 while it is unknown.
	HourlyCost float64 `json:"hourlyCost"`
	// Holder is the job that has the cluster's lease. Held says that the job renews the lease, or did until it died.
	Holder string `json:"holder"`
	Held   bool   `json:"held"`

	// settings are those that the cluster was made with.
	settings spec.Cluster
	// lapsed is when a held lease's renewals ran out, if they have.
	lapsed time.Time
	// overdue says that a reaper should have deleted it by now.
	overdue bool
}

// Listing is the clusters of a scope, oldest first.
type Listing struct {
	Rows []Row

	scope spec.Scope
	now   time.Time
	// others are the clusters of other owners in the same organisation and account.
	others []Row
}

// Read lists the scope's clusters, without their prices.
func Read(ctx context.Context, o *ocm.Client, scope spec.Scope) (Listing, error) {
	clusters, err := o.Clusters(ctx, scope.ForAllOwners())
	l := Listing{Rows: []Row{}, scope: scope, now: o.Now()}
	terms := cluster.TermsOf(o.Retry())
	for _, c := range clusters {
		marks := c.Marks()
		row := Row{
			Name: marks.Name, ClusterName: c.Name, ID: c.ID, Owner: marks.Owner, State: string(c.State), Version: c.VersionNumber(),
			Region: c.Region.ID, Pool: marks.Pool, CreatedAt: c.Created, ExpiresAt: marks.Expires, Expired: marks.Expired(l.now),
			Holder: marks.Lease.Holder, Held: marks.Lease.Held(), settings: c.Settings(),
		}
		row.overdue = terms.Overdue(marks, l.now) && c.State != ocm.StateUninstalling
		if terms.Standing(marks, l.now) != cluster.Valid {
			row.lapsed = marks.Lease.RenewedUntil
		}
		if c.Foreign(scope) == "" {
			l.Rows = append(l.Rows, row)
		} else {
			l.others = append(l.others, row)
		}
	}
	return l, err
}

// Write prints the table.
func (l Listing) Write(w io.Writer) error {
	if len(l.Rows) == 0 {
		return nil
	}
	table := [][]string{{"NAME", "STATE", "VERSION", "REGION", "AGE", "EXPIRES", "COST", "OWNER"}}
	for _, r := range l.Rows {
		age := max(l.now.Sub(r.CreatedAt), 0)
		cost := "unknown"
		if r.HourlyCost > 0 {
			cost = fmt.Sprintf("$%.2f", r.HourlyCost*age.Hours())
		}
		table = append(table, []string{
			r.Name, r.State, cmp.Or(r.Version, "-"), r.Region, text.Duration(age.Round(time.Second)), l.expiry(r), cost, r.Owner,
		})
	}
	// With one owner, the last column would say nothing.
	if l.scope.Owner != spec.AllOwners {
		for i, row := range table {
			table[i] = row[:len(row)-1]
		}
	}
	return ui.Table(w, table)
}

func (l Listing) expiry(r Row) string {
	switch left := r.ExpiresAt.Sub(l.now).Round(time.Second); {
	case r.ExpiresAt.IsZero():
		return "never"
	case left < 0:
		return "expired " + text.Duration(l.now.Sub(r.ExpiresAt).Round(time.Second)) + " ago"
	case !r.lapsed.IsZero():
		return "lapsed " + text.Duration(l.now.Sub(r.lapsed).Round(time.Second)) + " ago"
	case r.Held:
		return "with its job"
	default:
		return "in " + text.Duration(left)
	}
}

// Summary gives the totals, and says what the table leaves out.
func (l Listing) Summary() string {
	summary := "\n" + l.total() + "\n"
	if len(l.Rows) == 0 && l.scope.Owner == spec.AllOwners {
		summary = "No owner has a cluster.\n"
	} else if len(l.Rows) == 0 {
		summary = fmt.Sprintf("The owner %s has no clusters.\n", l.scope.Owner)
	}
	if len(l.others) > 0 {
		summary += fmt.Sprintf("Other owners have %s, which --all-owners shows.\n", text.Count(len(l.others), "cluster"))
	}
	return summary
}

func (l Listing) total() string {
	hourly, unpriced := 0.0, 0
	for _, r := range l.Rows {
		hourly += r.HourlyCost
		if r.HourlyCost == 0 {
			unpriced++
		}
	}
	clusters := text.Count(len(l.Rows), "cluster")
	switch unpriced {
	case 0:
		return fmt.Sprintf("%s, at an estimated $%.2f an hour.", clusters, hourly)
	case len(l.Rows):
		return clusters + ", whose price is unknown."
	}
	return fmt.Sprintf("%s, at an estimated $%.2f an hour, not counting %d whose price is unknown.", clusters, hourly, unpriced)
}

// Overdue names the clusters of any owner that bill past their expiry, and says what deletes them.
func (l Listing) Overdue() (names []string, remedy string) {
	command := "rosebed reap --apply"
	for _, r := range slices.Concat(l.Rows, l.others) {
		if !r.overdue {
			continue
		}
		if r.Owner == l.scope.Owner {
			names = append(names, r.Name)
		} else {
			names, command = append(names, r.Name+" of "+r.Owner), "rosebed reap --apply --all-owners"
		}
	}
	return names, "Run `" + command + "`."
}

// Warning is Overdue as an error, which is nil if no cluster is.
func (l Listing) Warning() error {
	if names, remedy := l.Overdue(); len(names) > 0 {
		return fmt.Errorf("expired and still billing: %s\n%s", text.Some(names), remedy)
	}
	return nil
}
