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

func TestARefusalToShowTheAdminFailsNoInstall(t *testing.T) {
	t.Parallel()
	w := quickWorld(t, "GET /clusters/{id}/identity_providers=deny")
	w.wantHealthy(w.up("ci").Kubeconfig)
	w.elsewhere().Run("kubeconfig", "ci").Expect(2, "add the user")
}
