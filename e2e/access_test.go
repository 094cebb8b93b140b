package e2e

import (
	"testing"
)

func TestAdminRightsAreGrantedEvenIfTheLoginWorksFirst(t *testing.T) {
	t.Parallel()
	w := quickWorld(t)
	w.up("ci")
	w.fault("POST /clusters/{id}/groups/*=503,count=1,retry-after=2s")
	w.elsewhere().OK("kubeconfig", "ci")
}
