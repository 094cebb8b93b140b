package gather

import (
	"encoding/base64"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, document string) object {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(document))
	if err != nil {
		t.Fatal(err)
	}
	o, err := decode(raw)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// In these objects every secret holds "leak", and everything worth keeping "keep".
var mixed = []string{
	`{kind: Secret, metadata: {name: keep, annotations: {copy: leak, kubernetes.io/service-account.name: keep}}, data: {keep: leak}}`,
	`{kind: Template, objects: [{kind: Secret, stringData: {keep: leak}}]}`,
	`{metadata: {name: keep, managedFields: [leak], annotations: {keep: keep, kubectl.kubernetes.io/last-applied-configuration: leak}}}`,
	`{env: [{name: DB_PASS, value: leak}, {name: STRIPE_KEY, value: leak}, {name: TOKEN_FILE, value: keep}, {name: MODE, value: keep},
	  {name: URL, value: "amqp://keep:leak@keep"}, {name: PASSWORD, valueFrom: {secretKeyRef: {name: keep, key: keep}}}]}`,
	`{args: [--keep, --client-secret, leak, --token=leak, --secret-name, keep]}`,
	`{kind: ConfigMap, binaryData: {keep: leak}, data: {credentials.json: leak, ca.crt: keep, app.ini: "host = keep\npassword = leak",
	  keep.yaml: "kind: Secret\ndata:\n  a: leak"}}`,
	`{kind: Route, spec: {host: keep, tls: {key: leak, certificate: keep}}}`,
	`{kind: OAuthClient, secret: leak, additionalSecrets: [leak], redirectURIs: [keep]}`,
	`{kind: MachineConfig, files: [{path: keep, contents: {source: "data:,leak"}}]}`,
	`{kind: Event, involvedObject: {name: sha256~leakleakleakleakleakleak}, message: "keep Known-leak-1 and inner-leak-2"}`,
	`{metadata: {name: keep-db-user, namespace: keep-namespace}, image: "keep-db-user:1", message: in keep-namespace}`,
}

func TestScrub(t *testing.T) {
	var s scrubber
	data := object{}
	for key, value := range map[string]string{
		"anything": "Known-leak-1\n", ".dockerconfigjson": `{"auths": {"q": {"auth": "inner-leak-2"}}}`,
		"user": "keep-db-user", "namespace": "keep-namespace",
	} {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	s.learn(object{"data": data})

	for _, document := range mixed {
		o := parse(t, strings.ReplaceAll(document, "\t", " "))
		s.scrub(o)
		got, err := encode(o)
		if err != nil || strings.Contains(string(got), "leak") || strings.Count(string(got), "keep") != strings.Count(document, "keep") {
			t.Errorf("%s\nbecame\n%s%v", document, got, err)
		}
	}
}

func TestFilesAreYAML(t *testing.T) {
	const odd = "a\x7f\u0085\u009f\uffff\t/😀<\x7f"
	data, err := encode(object{"s": odd})
	var got struct{ S string }
	if err == nil {
		err = yaml.Unmarshal(data, &got)
	}
	if err != nil || got.S != odd {
		t.Errorf("read back %q, %v", got.S, err)
	}
}
