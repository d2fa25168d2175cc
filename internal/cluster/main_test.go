package cluster_test

import (
	"testing"

	"slipway/internal/cluster/clustertest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }
