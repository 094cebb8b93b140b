package listing

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/rosa/ocm"
	"github.com/rosebed/rosebed/internal/spec"
)

// pricedAtOnce bounds the calls in flight, as each cluster takes one.
const pricedAtOnce = 16

// Price gives each row its HourlyCost. An hourlyCost of zero stands for each cluster's list price.
func (l Listing) Price(ctx context.Context, o *ocm.Client, hourlyCost float64) error {
	var calls errgroup.Group
	calls.SetLimit(pricedAtOnce)
	for i := range l.Rows {
		row := &l.Rows[i]
		if row.HourlyCost = hourlyCost; hourlyCost == 0 {
			calls.Go(func() (err error) {
				row.HourlyCost, err = listPrice(ctx, o, row)
				return err
			})
		}
	}
	return calls.Wait()
}

// listPrice covers the node pools that the cluster has now. It is 0 if OCM refuses to list them, or a type's price is unknown.
func listPrice(ctx context.Context, o *ocm.Client, row *Row) (float64, error) {
	found, err := o.Workers(ctx, row.ID)
	switch {
	case ocm.IsNotFound(err), err == nil && len(found) == 0:
		// A cluster that is just beginning or ending lists none.
		return row.settings.HourlyCost(), nil
	case ocm.IsRefusal(err):
		return 0, nil
	case err != nil:
		return 0, err
	}
	var pools []v1alpha1.NodePool
	for _, pool := range found {
		// A pool that has scaled up bills for all its nodes.
		pool.Replicas = new(max(pool.Nodes, spec.LeastNodes(pool.NodePool)))
		pools = append(pools, pool.NodePool)
	}
	return spec.HourlyCostOf(pools), nil
}
