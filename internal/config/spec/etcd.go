package spec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/problem"
)

// Etcd is the settings of the cluster's store.
type Etcd struct {
	At      problem.Place     `json:"-"`
	Args    map[string]Values `json:"args,omitempty" doc:"Flags, without dashes, such as quota-backend-bytes."`
	Version Text              `json:"version,omitempty" doc:"A patch, such as 3.5.33, of the minor that goes with Kubernetes. Default: what the cluster runs, until the version of Kubernetes changes."`
}

// ownEtcdFlags say who a member is, whom it trusts and where its data lies.
var ownEtcdFlags = []string{"name", "data-dir", "wal-dir", "config-file", "force-new-cluster", "advertise-client-urls", "listen-client-urls",
	"listen-peer-urls",
	"initial-advertise-peer-urls", "initial-cluster", "initial-cluster-state", "initial-cluster-token", "cert-file", "key-file", "trusted-ca-file",
	"client-cert-auth", "peer-cert-file", "peer-key-file", "peer-trusted-ca-file", "peer-client-cert-auth"}

var etcdVersion = regexp.MustCompile(`^3\.\d{1,2}\.\d{1,3}$`)

func (e Etcd) check(problems *problem.List) {
	checkArgs(e.Args, e.At.Field("args"), problems)
	if e.Version != "" && !etcdVersion.MatchString(string(e.Version)) {
		problems.Unreadablef(e.At.Field("version"), "%q is not a version of etcd; write one like 3.5.33", e.Version)
	}
	for name, values := range e.Args {
		at, value := e.At.Field("args").Field(name), strings.Join(values, ",")
		switch {
		case slices.Contains(ownEtcdFlags, name):
			problems.Errorf(at, "is set by Slipway; remove it")
		case name == "quota-backend-bytes":
			checkEtcdQuota(value, at, problems)
		case name == "listen-metrics-urls" && !hasAnyPrefix(value, "http://127.0.0.1:2381", "http://0.0.0.0:2381"):
			problems.Errorf(at, "must start with http://127.0.0.1:2381 or http://0.0.0.0:2381, where etcd's health is checked")
		}
	}
}

// checkEtcdQuota refuses a small one, which a store can outgrow long after the change was proved.
func checkEtcdQuota(value string, at problem.Place, problems *problem.List) {
	const standard = 2 << 30
	switch quota, err := strconv.ParseInt(value, 10, 64); {
	case err != nil:
		problems.Errorf(at, "%q is not a number of bytes; write 8 GiB as 8589934592", value)
	case quota > 0 && quota < standard:
		problems.Errorf(at, "is below etcd's own %d; a store that outgrows its quota refuses all writes", standard)
	}
}
