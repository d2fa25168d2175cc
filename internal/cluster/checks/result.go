package checks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/text"
)

// Result is the outcome of one check on one node. With no node, it is about the cluster.
type Result struct {
	Node string `json:"node"`
	protocol.Result
}

func (r Result) String() string {
	if r.Node == "" {
		return r.Message
	}
	return "on " + r.Node + ", " + r.Message
}

func newResult(node, check string, err error) Result {
	result := Result{Node: node, Result: protocol.Result{Check: check, Outcome: protocol.Passed}}
	if smoke.IsUntried(err) {
		result.Outcome, result.Message = protocol.Skipped, err.Error()
	} else if err != nil {
		result.Outcome, result.Message = protocol.Faulty, fmt.Sprintf("check %s failed: %v", check, err)
	}
	return result
}

// Failures returns the results that are faults.
func Failures(results []Result) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Outcome != protocol.Faulty })
}

// Health is what the checks found.
type Health struct {
	Healthy bool     `json:"healthy"`
	Results []Result `json:"results"`
}

// Err names what failed, if anything did.
func (h *Health) Err() error {
	var troubles []error
	for _, result := range Failures(h.Results) {
		troubles = append(troubles, fmt.Errorf("x %s is not healthy: %s", cmp.Or(result.Node, "the cluster"), text.Indent(result.Message)))
	}
	return errors.Join(troubles...)
}
