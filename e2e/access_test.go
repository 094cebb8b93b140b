package e2e

import (
	"github.com/rosebed/rosebed/internal/sandbox"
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

func TestAdoptionGoesOnIfOCMTakesNoEditsDuringAnInstall(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.Options{Scenario: "stuck-install", Faults: []string{"PATCH /clusters/{id}=400"}})
	w.up("ci", "--ready", "none")
	w.OK("up", "ci", "--ready", "none").Expect(0, "could not record the adoption")
}
