package spec

import (
	"slipway/internal/config/problem"
	"slipway/internal/node/protocol"
)

// Monitoring is the settings of the agents' metrics.
type Monitoring struct {
	At problem.Place `json:"-"`
	Switch
	Port *int `json:"port,omitempty" doc:"The port on each node's address at which /metrics is served. Default: 7450."`
}

// takenPorts are those of etcd, the API, Slipway, kubelet, kube-proxy and the controllers.
var takenPorts = [][2]int{{2379, 2381}, {6443, 6443}, {7445, 7449}, {10248, 10259}}

func (s *ClusterSpec) checkMonitoring(problems *problem.List) {
	dropIfOff(&s.Monitoring)
	m := s.Monitoring
	if m == nil {
		return
	}
	if m.Port == nil {
		m.Port = new(protocol.DefaultMetricsPort)
	}
	if *m.Port < 1024 || *m.Port > 65535 {
		problems.Errorf(m.At.Field("port"), "must be from 1024 to 65535")
	}
	for _, taken := range takenPorts {
		if *m.Port >= taken[0] && *m.Port <= taken[1] {
			problems.Errorf(m.At.Field("port"), "%d is a port of Kubernetes or of Slipway; choose another", *m.Port)
		}
	}
}
