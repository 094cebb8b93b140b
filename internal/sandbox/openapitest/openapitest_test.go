package openapitest

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestCheckFindsEachKindOfDeparture(t *testing.T) {
	c := Load(t)
	for _, tc := range []struct {
		method, path, body string
		status             int
		reply, want        string
	}{
		{"POST", "/clusters", `{"name":"a","ingresses":{"items":[{"default":true}]}}`, 201, `{"id":"1"}`, ""},
		{"POST", "/clusters", `{"aws":{"sts":{"rolearn":"x"}}}`, 201, `{}`, "rolearn"},
		{"POST", "/clusters", `{"ingresses":{"items":[{"listenin":"x"}]}}`, 201, `{}`, "listenin"},
		{"POST", "/clusters", `{"nodes":{"compute":"3"}}`, 201, `{}`, "/nodes/compute"},
		{"POST", "/clusters", `{}`, 200, ``, "unknown status"},
		{"GET", "/clusters/1", ``, 200, `{"state":"gone"}`, "/state"},
		{"GET", "/clusters/1", ``, 404, `{"id":"404","why":"x"}`, "why"},
		{"GET", "/clusters?limit=1", ``, 200, `{}`, "limit"},
		{"GET", "/clusters", ``, 200, `{"items":[{"nam":"a"}]}`, "nam"},
		{"PUT", "/clusters/1", `{}`, 200, `{}`, "no such operation"},
	} {
		err := c.Check(httptest.NewRequest(tc.method, "/api/clusters_mgmt/v1"+tc.path, nil), []byte(tc.body), tc.status, []byte(tc.reply))
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}
