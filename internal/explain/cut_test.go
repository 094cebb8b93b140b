package explain_test

import (
	"fmt"
	"testing"

	"github.com/rosebed/rosebed/internal/explain/rules"
)

const (
	operatorTable = "NAME   VERSION   AVAILABLE   PROGRESSING   DEGRADED   SINCE   MESSAGE\n" +
		"dns    4.19.1    True        False         False      10m\n"
	nodeTable = "NAME   STATUS   ROLES    AGE   VERSION\nip-1   Ready    worker   3h    v1.32.1\n"
)

func TestATableWithABrokenRowIsNotHealthy(t *testing.T) {
	for _, input := range []string{
		operatorTable + "ingress   4.19.1   False   Tr",
		operatorTable + "ingress   4.19.1   Fal",
		operatorTable + "ingress   False   True   True\nnetwork   4.19.1   True   False   False   3m\n",
		nodeTable + "ip-2   NotReady   wor",
	} {
		r := ofText(t, input)
		same(t, input, fmt.Sprint(r.Verdict), "incomplete")
		contains(t, finding(t, r, rules.CodeUnreadable).Evidence[0].Message, "a row that is cut short")
	}
	same(t, "a note below", fmt.Sprint(ofText(t, operatorTable+"all is True here\n"+nodeTable+"cluster Ready\n").Verdict), "healthy")
}
