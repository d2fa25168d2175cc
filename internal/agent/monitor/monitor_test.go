package monitor

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func troubled() protocol.Observation {
	return protocol.Observation{Identity: protocol.Identity{Name: "n", Pool: "p"}, Expiry: time.Unix(2000, 0), FailedUnits: []string{"a.service"},
		Revision: &revision.Revision{ID: "r1", Kubernetes: "1.34.3", Backup: revision.Backup{Every: time.Minute}, Units: []revision.Unit{{Name: "a.service"}, {Name: "b.service"}}},
		Facts:    revision.Facts{Edited: map[string]revision.Found{"/etc/a": {Content: []byte("pasted")}}, Drifted: []string{"a.service", "b.service"}},
		Report:   protocol.Report{Sequence: 5, Phase: protocol.Reverted, Revision: "r1", Message: "check dns failed"}}
}

func describe(conditions []core.NodeCondition) string {
	var lines []string
	for _, c := range conditions {
		lines = append(lines, fmt.Sprint(c.Type, " ", c.Status, " since ", c.LastTransitionTime.Unix(), " ", c.Reason, ": ", c.Message))
	}
	return strings.Join(lines, "\n")
}

func TestOnlyConditionsThatDifferAreWritten(t *testing.T) {
	seen := troubled()
	first := Conditions(seen, nil, time.Unix(1, 0))
	problemtest.Equal(t, describe(first), `SlipwayReverted True since 1 ChangeReverted: check dns failed
SlipwayUnitFailed True since 1 UnitFailed: a.service
SlipwayDrifted True since 1 Drifted: /etc/a, b.service`)
	problemtest.Equal(t, describe(Conditions(seen, first, time.Unix(2, 0))), "")
	seen.Acknowledged, seen.Facts.Edited = 5, nil
	problemtest.Equal(t, describe(Conditions(seen, first, time.Unix(3, 0))), `SlipwayReverted False since 3 NoRevert: no change has been reverted since the last good apply
SlipwayDrifted True since 1 Drifted: b.service`)
}

func TestEachOutcomeHasItsEvent(t *testing.T) {
	for want, report := range map[string]protocol.Report{
		"Changed false The node has the Revision r":                                                     {Phase: protocol.Done},
		"ChangeReverted true The node has the Revision r: the rollout failed, and took the change back": {Phase: protocol.Done, Undone: true},
		"ChangeReverted true The node has the Revision r: why":                                          {Phase: protocol.Reverted, Message: "why"},
		"ChangeFailed true The node has the Revision r: why":                                            {Phase: protocol.Failed, Message: "why"},
	} {
		report.Sequence, report.Revision = 1, "r"
		event := EventOf("n", report)
		problemtest.Equal(t, fmt.Sprint(event.Reason, " ", event.IsWarning, " ", event.Message), want)
	}
}

func scrape(t *testing.T, look Look) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	Handler(look).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return answer
}

func TestMetrics(t *testing.T) {
	text := scrape(t, func() (protocol.Observation, error) { return troubled(), nil }).Body.String()
	problemtest.Equal(t, regexp.MustCompile(`(?m)^#.*\n|node="n",pool="p",?|,version=".*"`).ReplaceAllString(text, ""), `slipway_backup_interval_seconds{} 60
slipway_backup_stored_timestamp_seconds{} 0
slipway_certificate_expiry_timestamp_seconds{} 2000
slipway_change_in_progress{} 0
slipway_change_reverted{} 1
slipway_drift{kind="file",} 1
slipway_drift{kind="sysctl",} 0
slipway_drift{kind="unit",} 1
slipway_node_info{kubernetes="1.34.3",revision="r1"} 1
slipway_unit_failed{unit="a.service"} 1
slipway_unit_failed{unit="b.service"} 0
`)
}

func TestAnAgentThatCannotLookFailsTheScrape(t *testing.T) {
	answer := scrape(t, func() (protocol.Observation, error) { return protocol.Observation{}, errors.New("a private cause") })
	if answer.Code != http.StatusInternalServerError || strings.Contains(answer.Body.String(), "private") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}
