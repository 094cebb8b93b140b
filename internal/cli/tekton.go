package cli

import (
	"github.com/spf13/cobra"

	"github.com/rosebed/rosebed/internal/ci/tekton"
	"github.com/rosebed/rosebed/internal/config"
	"github.com/rosebed/rosebed/internal/lifecycle"
)

func (a *app) tektonCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tekton",
		Short:   "The steps of the Tekton tasks in deploy/tekton",
		Example: "  rosebed tekton name --result /tekton/results/cluster-name",
	}
	cmd.AddCommand(a.tektonNameCommand(), a.tektonProvisionCommand(), a.tektonDeprovisionCommand())
	return cmd
}

func (a *app) tektonNameCommand() *cobra.Command {
	var result string
	cmd := &cobra.Command{
		Use:     "name",
		Short:   "Make up a cluster name",
		Example: "  rosebed tekton name --result /tekton/results/cluster-name",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			name := tekton.NewName()
			if err := tekton.WriteResult(result, name); err != nil {
				return err
			}
			return a.print(struct {
				Name string `json:"name"`
			}{name}, sayLine(name))
		},
	}
	cmd.Flags().StringVar(&result, "result", "", "also write the name to this `file`")
	return a.withOutput(cmd)
}

// bindTektonStep gives cmd the flags that provision and deprovision share.
func (a *app) bindTektonStep(cmd *cobra.Command, step *tekton.Step, groups ...config.Group) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.Flags().StringVar(&step.OCIContainer, "oci-container", "", "add the artifacts to this `tag`, such as quay.io/team/artifacts:run-1")
	cmd.Flags().StringArrayVar(&step.RegistryConfigs, "registry-config", nil,
		"Docker configuration `file` for that registry; of several, the first that exists")
	cmd.Flags().StringVar(&step.SecretName, "konflux-secret-name", "", "the `name` of the Secret that --konflux-secret is from, for messages")
	config.DurationVar(cmd.Flags(), &step.KeepFor, "keep-on-failure", 0, keepHelp)
	var waiting waitFlags
	waiting.bind(cmd, lifecycle.HandOff)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		step.Waiting = waiting.value()
		return config.Invalid(waiting.validate())
	}
	return a.configure(a.withOutput(cmd), groups...)
}

func (a *app) tektonProvisionCommand() *cobra.Command {
	var step tekton.Step
	cmd := &cobra.Command{
		Use:   "provision NAME",
		Short: "Run up in a pod, and keep the cluster's login in a Secret",
		Long: `Run up in a pod of a pipeline. The kubeconfig and the console login go into a
Secret of that run, or with --pool stay in the claim's, and the result is a
line of shell that fetches them with oc.`,
		Example: "  rosebed tekton provision pr-1234 --login-result /tekton/results/login",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			surviveClosedPipes()
			step.Host, step.Name = a.host(), args[0]
			if step.Settings, err = a.settings(cmd, step.Check(cmd.Flag("konflux-secret").Value.String())); err != nil {
				return step.NameSettingsSecret(err)
			}
			return step.Provision(cmd.Context(), a.printResult)
		},
	}
	cmd.Flags().StringVar(&step.RegistrySecretName, "registry-secret-name", "", "fail at once if the Secret of this `name` gave no login")
	cmd.Flags().StringVar(&step.SettingsSecretName, "settings-secret-name", "", "the `name` of the Secret in /settings, for messages")
	cmd.Flags().StringVar(&step.LoginResult, "login-result", "", "write the login command to this `file`")
	cmd.Flags().StringVar(&step.SecretResult, "secret-result", "", "write the name of the login's Secret to this `file`")
	cmd.Flags().StringVar(&step.OIDCResult, "oidc-config-result", "", "write the id of the cluster's own OIDC config to this `file`")
	return a.bindTektonStep(cmd, &step, jobSettings...)
}

func (a *app) tektonDeprovisionCommand() *cobra.Command {
	var step tekton.Step
	var pipelineStatus string
	cmd := &cobra.Command{
		Use:   "deprovision NAME",
		Short: "Gather evidence unless the pipeline succeeded, then run down",
		Long: `Gather the cluster's state unless the pipeline succeeded, push it, and then run
down and delete the Secret that provision made. Whatever goes wrong with the
evidence, the cluster is removed.`,
		Example: "  rosebed tekton deprovision pr-1234 --pipeline-status Succeeded",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			step.Host, step.Name = a.host(), args[0]
			if step.Settings, err = a.teardownSettings(cmd, step.Check(cmd.Flag("konflux-secret").Value.String())); err != nil {
				return err
			}
			removal, err := step.Deprovision(cmd.Context(), tekton.Status(pipelineStatus))
			if err != nil {
				return err
			}
			return a.printRemoval(removal)
		},
	}
	cmd.Flags().StringVar(&pipelineStatus, "pipeline-status", "None", "the pipeline's aggregate `status`")
	return a.bindTektonStep(cmd, &step, config.Account, claimSettings, config.Group{"artifacts", "down-timeout"})
}
