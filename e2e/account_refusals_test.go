package e2e

import (
	"testing"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/google/go-cmp/cmp"

	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/testbed"
)

func TestInitSaysWhyItCannotAndLeavesNothing(t *testing.T) {
	t.Parallel()
	denied := func(call string) func(world) testbed.Result {
		return func(w world) testbed.Result {
			w.fault(call + "=deny")
			return w.Run(w.initArgs()...)
		}
	}
	after := func(prepare func(w world)) func(world) testbed.Result {
		return func(w world) testbed.Result {
			prepare(w)
			before := w.box.Inventory()
			result := w.Run(w.initArgs()...)
			if diff := cmp.Diff(before, w.box.Inventory()); diff != "" {
				w.t.Errorf("the account changed:\n%s", diff)
			}
			return result
		}
	}
	with := func(args ...string) func(world) testbed.Result {
		return func(w world) testbed.Result { return w.Run(w.initArgs(args...)...) }
	}
	binary := func(path func(world) string) func(world) testbed.Result {
		return func(w world) testbed.Result { return w.Run("init", "--yes", "--reaper-binary", path(w)) }
	}
	const administrator, nothingLeft = "an AWS administrator's rights", "Nothing was left in the account."
	for name, c := range map[string]struct {
		init func(world) testbed.Result
		says []string
		// planted says that the account holds something of the test's own.
		planted bool
	}{
		"no right to read stacks":  {init: denied("DescribeStacks"), says: []string{"cloudformation:DescribeStacks", administrator}},
		"no right to make a stack": {init: denied("CreateStack"), says: []string{"cloudformation:CreateStack", administrator}},
		"no right to make a role":  {init: denied("iam:CreateRole"), says: []string{"iam:CreateRole", administrator, nothingLeft}},
		"no right to the secret":   {init: denied("PutSecretValue"), says: []string{"secretsmanager:PutSecretValue", nothingLeft}},
		"no right to upload":       {init: denied("PutObject"), says: []string{"s3:PutObject", administrator, nothingLeft}},
		"no right to an endpoint":  {init: denied("ec2:CreateVpcEndpoint"), says: []string{"S3Endpoint", administrator, nothingLeft}},
		"no right to link": {says: []string{"administrator of the Red Hat organisation", nothingLeft}, init: func(w world) testbed.Result {
			return serviceAccount(w.Machine, ocmsim.EditorClientID).Run(w.initArgs()...)
		}},
		"a login that cannot reap for others": {says: []string{"OCM Cluster Editor"}, init: func(w world) testbed.Result {
			return serviceAccount(w.Machine, ocmsim.ClientID).Run(w.initArgs()...)
		}},
		"a browser's login": {says: []string{"login that lasts", "ends in", "service account"}, init: func(w world) testbed.Result {
			return w.With("ROSA_TOKEN=" + w.box.OCM.BrowserToken(ocmsim.Owner, 10*time.Hour)).Run(w.initArgs()...)
		}},
		"an encrypted refresh token": {says: []string{"does not say when it ends", "service account"}, init: func(w world) testbed.Result {
			return withEncryptedLogin(w.Machine, w.box).Run(w.initArgs()...)
		}},
		"a bare access token": {says: []string{"cannot be renewed"}, init: func(w world) testbed.Result {
			return w.With("ROSA_TOKEN=" + w.box.Getenv("SANDBOX_ACCESS_TOKEN")).Run(w.initArgs()...)
		}},
		"no Elastic IP": {
			init: after(func(w world) { w.box.AWS.SetQuota(awssim.QuotaAddresses, 0) }),
			says: []string{"maximum number of addresses", "L-0263D0A3", nothingLeft},
		},
		"no VPC": {
			init: after(func(w world) { w.box.AWS.SetQuota(awssim.QuotaVPCs, 0) }),
			says: []string{"maximum number of VPCs", "L-F678F1CE", nothingLeft},
		},
		"a role's name is taken": {
			init: after(func(w world) { w.box.AWS.PlantRole(awssim.Role{Name: "rosebed-HCP-ROSA-Worker-Role"}) }),
			says: []string{"rosebed-HCP-ROSA-Worker-Role is taken", "--account-role-prefix"}, planted: true,
		},
		"the function's name is taken": {
			init: after(func(w world) { w.box.AWS.PlantNamed(awssim.KindFunction, "rosebed-reaper") }),
			says: []string{"already exists", "--stack", nothingLeft}, planted: true,
		},
		"bad flags": {
			init: with("--stack", "my stack", "--alarm-email", "a@example.com, b@example.com", "--account-role-prefix", "a: b"),
			says: []string{"stack:", "alarm-email:", "account-role-prefix"},
		},
		"a machine type that no zone has": {init: with("--machine-type", "m9i.xlarge"), says: []string{"no zone", "m9i.xlarge"}},
		"subnets that do not exist":       {init: with("--subnets", "subnet-0123456789abcdef0"), says: []string{"subnet-0123456789abcdef0"}},
		"no such binary": {
			init: binary(func(world) string { return "missing" }), says: []string{"no such file", "GOOS=linux"},
		},
		"an archive for a binary": {
			init: binary(func(w world) string { return w.Write("rosebed.tar.gz", "\x1f\x8b\x08") }), says: []string{"still packed"},
		},
		"a binary for another system": {
			init: binary(func(w world) string { return w.reaperBinary("GOOS=linux", "GOOS=plan9") }),
			says: []string{"built for plan9", "release's Linux archive"},
		},
		"an earlier release's binary": {
			init: binary(func(w world) string { return w.reaperBinary("REAPER_LOGIN", "SOMETHING_NO") }), says: []string{"from before"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := emptyAccount(t)
			c.init(w).Expect(2, c.says...)
			if !c.planted {
				w.wantAsItStarted()
			}
		})
	}
}

func TestInitMakesARolledBackStackAnew(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t, "logs:CreateLogGroup=deny,count=1")
	w.killAt("CreateStack", w.initArgs()...)
	w.OK(w.initArgs()...).Expect(0, "was rolled back", "logs:CreateLogGroup")
	w.OK("doctor")
}

func TestAStackThatCannotBeDeletedSaysWhy(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t)
	w.OK(w.initArgs()...)
	w.fault("ec2:DeleteNatGateway=deny")
	w.Run("deinit", "--yes").Expect(2, "could not delete NATGateway", "ec2:DeleteNatGateway")
	w.Run(w.initArgs()...).Expect(2, "stuck in DELETE_FAILED", "rosebed deinit")
	w.box.ClearFaults()
	w.OK("deinit", "--yes")
	w.wantAsItStarted()
}

func TestInitNoticesARoleThatWasDeletedByHand(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t)
	w.OK(w.initArgs()...)
	w.box.AWS.RemoveRole("rosebed-HCP-ROSA-Support-Role")
	w.Run(w.initArgs()...).Expect(2, "rosebed-HCP-ROSA-Support-Role", "deleted from outside", "rosebed deinit")
	w.OK("deinit", "--yes")
	w.wantAsItStarted()
}

func TestAnothersStackIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t)
	w.createStack("rosebed", "Resources: {Logs: {Type: AWS::Logs::LogGroup, Properties: {LogGroupName: theirs}}}")
	w.Run(w.initArgs()...).Expect(2, "rosebed did not make", "--stack")
	w.Run("deinit", "--yes").Expect(2, "rosebed did not make")

	w.OK(w.initArgs("--stack", "ci")...)
	stranger := w.With("ROSA_TOKEN=" + w.box.OCM.Token(ocmsim.Stranger))
	stranger.Run("deinit", "--yes", "--stack", "ci").Expect(2, "serves the Red Hat organisation")
	w.OK("deinit", "--yes", "--stack", "ci")
	if status := w.box.AWS.StackStatus("rosebed"); status != "CREATE_COMPLETE" || len(w.box.Inventory()) != 2 {
		t.Errorf("their stack is in %q, and the account holds %v", status, w.box.Inventory())
	}
}

func TestAFailedInitLeavesAStackThatWasDeployedByHand(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t, "PutSecretValue=deny")
	w.createStack("rosebed", w.OK("init", "--print").Stdout)
	w.Run(w.initArgs()...).Expect(2, "secretsmanager:PutSecretValue")
	if status := w.box.AWS.StackStatus("rosebed"); status != "CREATE_COMPLETE" {
		t.Errorf("their stack is in %q", status)
	}
}

func TestDeinitRefusesWhileAClusterNeedsTheStack(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		use  func(w world, subnets []string) *testbed.Machine
		says string
	}{
		"one of ours": {says: "needs its network", use: func(w world, _ []string) *testbed.Machine {
			w.OK("up", "busy", "--ready", "none")
			return w.Machine
		}},
		"one made without rosebed": {says: "by-hand", use: func(w world, subnets []string) *testbed.Machine {
			w.box.OCM.Plant(ocmsim.Planted{Name: "by-hand", User: ocmsim.Colleague, Subnets: subnets})
			return w.Machine
		}},
		"one in another VPC": {says: "needs its ocm-role", use: func(w world, _ []string) *testbed.Machine {
			w.box.OCM.Plant(ocmsim.Planted{Name: "elsewhere", Subnets: []string{"subnet-0123456789abcdef0"}})
			return w.Machine
		}},
		"one of another organisation": {says: "the network interface", use: func(w world, subnets []string) *testbed.Machine {
			w.box.OCM.Plant(ocmsim.Planted{Name: "unseen", User: ocmsim.Stranger, Subnets: subnets, Resources: true})
			return w.Machine
		}},
		"one of another organisation in another VPC": {says: "the instance profile", use: func(w world, _ []string) *testbed.Machine {
			w.box.AWS.Plant(awssim.Resource{Kind: awssim.KindInstanceProfile, Contents: []string{"rosebed-HCP-ROSA-Worker-Role"}})
			return w.Machine
		}},
		"a login that sees only its own": {says: "OCM Cluster Viewer", use: func(w world, _ []string) *testbed.Machine {
			return serviceAccount(w.Machine, ocmsim.NewClientID)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := emptyAccount(t)
			w.OK(w.initArgs()...)
			var subnets []string
			for _, item := range w.box.Inventory() {
				if subnet, found := w.box.AWS.Subnet(item.ID); found && !subnet.Public {
					subnets = append(subnets, item.ID)
				}
			}
			c.use(w, subnets).Run("deinit", "--yes").Expect(2, c.says)
			if changes := w.box.Count("DeleteStack") + w.box.Count("DELETE *") + w.box.Count("DeleteObject"); changes > 0 {
				t.Errorf("the refused deinit deleted %d things", changes)
			}
		})
	}
}

func TestDeinitLeavesTheBalancersRoleToThoseWhoNeedIt(t *testing.T) {
	t.Parallel()
	w := emptyAccount(t)
	w.OK(w.initArgs()...)
	w.box.AWS.Plant(awssim.Resource{Kind: awssim.KindLoadBalancer, Name: "website", VPC: "vpc-0123456789abcdef0"})
	w.OK("deinit", "--yes").Expect(0, awssim.BalancerRoleName+" is free, and stays")
	if left := w.box.Inventory(); len(left) != 2 || w.count("role") != 1 {
		t.Errorf("the account should hold the balancer and its role, and holds %v", left)
	}
}

// createStack makes a stack as someone else would.
func (w world) createStack(name, template string) {
	w.t.Helper()
	stacks := cloudformation.NewFromConfig(sdkConfig(w.box.URL))
	_, err := stacks.CreateStack(w.t.Context(), &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &template, Capabilities: []types.Capability{types.CapabilityCapabilityNamedIam},
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func sdkConfig(url string) sdk.Config {
	return sdk.Config{Region: awssim.Region, BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
}
