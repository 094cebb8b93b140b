package hub

import (
	"encoding/json"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rosebed/rosebed/internal/pool"
)

func TestEditsOfALoadedRecordDoNotReachTheNextLoad(t *testing.T) {
	stored := &pool.Cluster{
		Revision: "7", Phase: pool.Claimed, Credentials: pool.Credentials{Kubeconfig: []byte("secret")},
		Usage: pool.Usage{Name: "ci-1", Claim: &pool.Tenancy{UID: "1", Labels: map[string]string{"team": "a"}}},
	}
	data, err := json.Marshal(stored)
	if err != nil {
		t.Fatal(err)
	}
	secrets := []corev1.Secret{{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "7"}, Data: map[string][]byte{recordKey: data}}}
	var reader recordReader
	for range 2 {
		clusters, err := reader.read(secrets)
		if err != nil || !reflect.DeepEqual(clusters, []*pool.Cluster{stored}) {
			t.Fatalf("read %+v, %v", clusters, err)
		}
		c := clusters[0]
		c.Phase, c.Claim.UID, c.Claim.Labels["team"], c.Credentials.Kubeconfig[0] = pool.Deleting, "2", "b", 0
	}
}
