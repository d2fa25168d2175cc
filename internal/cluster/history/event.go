package history

import (
	"context"
	"fmt"
	"strings"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/client"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
)

var reasons = map[state.Result]string{state.Succeeded: "RunSucceeded", state.Failed: "RunFailed", state.Interrupted: "RunInterrupted"}

// announce leaves an Event for a run. It is best effort, as the run may have failed for want of the API.
func announce(ctx context.Context, c *client.Client, entry state.Entry) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	api, err := c.API(ctx)
	if err != nil || !c.Record().Founded {
		return
	}
	message := fmt.Sprintf("Entry %d, slipway %s by %s: %s", entry.Number, entry.Command, entry.User, entry.Summary)
	if cause, _, _ := strings.Cut(entry.Error, "\n"); cause != "" {
		message += "; " + strings.TrimPrefix(cause, "x ")
	}
	_ = api.Announce(ctx, kube.Event{About: core.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: protocol.Namespace},
		Serial: time.Now().UnixMilli(), Reason: reasons[entry.Result], Message: message, IsWarning: entry.Result != state.Succeeded})
}
