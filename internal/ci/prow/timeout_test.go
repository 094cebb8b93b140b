package prow

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/kube"
)

func TestTheJobsTimeoutIsReadFromTheStepsOwnPod(t *testing.T) {
	const jobSpec = `{"type":"periodic","job":"e2e","decoration_config":{"timeout":"8h0m0s","grace_period":"30m0s"}}`
	name, _ := os.Hostname()
	pods := http.NewServeMux()
	pods.HandleFunc("GET /api/v1/namespaces/ci-op-1/pods/"+name, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"metadata": {"annotations": {"ci.openshift.io/job-spec": %q}}}`, jobSpec)
	})
	server := httptest.NewTLSServer(pods)
	defer server.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	api, err := kube.Connect(kube.Target{Server: server.URL, CA: ca})
	if err != nil {
		t.Fatal(err)
	}
	defer api.Close()

	if got, err := jobTimeout(t.Context(), api, "ci-op-1"); got != 8*time.Hour || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := jobTimeout(t.Context(), api, "another"); err == nil {
		t.Error("a pod that is missing gave no error")
	}
}
