package cli

import (
	"context"

	"github.com/rosebed/rosebed/internal/fail"
)

func (a *app) openHub(context.Context, string, hubRole) (*poolHome, error) {
	return nil, fail.Permanentf("hub: this build keeps pools on one machine only")
}
