package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// row is one line of the result. Its limit is on the ratio of figure to against,
// or on figure alone if there is nothing to set it against. No limit, no target.
type row struct {
	name, work      string
	figure, against string
	unit            string
	limit           float64
}

var table = slices.Concat(mainRows, commandRows())

var mainRows = []row{
	{"create", "Three nodes until Ready, with DNS", "create", "kubeadm create", "s", 0.55},
	{"create", "  kubeadm's, from `init` on", "kubeadm init and join", "", "s", 0},
	{"flag", "One flag, until the API and a new Service work", "flag until a Service", "kubeadm flag until a Service", "s", 0.25},
	{"flag", "  the API alone", "flag outage", "kubeadm flag outage", "s", 0.25},
	{"repeat", "One flag on a lone member: all of `apply`", "first flag", "", "s", 15},
	{"repeat", "  the slowest of five more in a row", "repeated flag", "", "s", 15},
	{"change", "A change on one node, beyond its soak", "change", "", "s", 4},
	{"checks", "What the checks add to a change, for each node", "checks", "", "s", 3},
	{"revert", "A crashing flag until healthy, against a good one's outage", "revert", "kubeadm flag outage", "s", 1},
	{"revert", "  the API's outage in that time", "revert outage", "", "s", 0},
	{"plan", "`plan` with no changes", "plan", "", "s", 1},
	{"status", "`status`, on three nodes", "status", "", "s", 0.5},
	{"status", "`check`, on three nodes", "check", "", "s", 6},
	{"ssh", "Three `ssh` hosts, from bare to Ready", "ssh create", "", "s", 0},
	{"ssh", "  adding one", "ssh add", "", "s", 0},
	{"rotate", "`rotate ca`, on three members", "rotate ca", "", "s", 0},
	{"backup", "`backup --out`, with an empty store", "empty backup", "", "s", 0},
	{"backup", "`restore`, with an empty store", "empty restore", "", "s", 0},
	{"backup", "`backup --out`, with 1 GiB", "large backup", "", "s", 0},
	{"backup", "`restore`, with 1 GiB", "large restore", "", "s", 0},
	{"backup", "  the CLI at most: resident", "large CLI memory", "", "MiB", 200},
	{"backup", "  an agent at most: resident", "large agent memory", "", "MiB", 200},
	{"fleet", "`plan` for 1,000 nodes", "1000 nodes' plan time", "", "s", 10},
	{"fleet", "  against 100: time", "1000 nodes' plan time", "100 nodes' plan time", "s", 12},
	{"fleet", "  against 100: memory allocated", "1000 nodes' plan memory", "100 nodes' plan memory", "MiB", 12},
	{"fleet", "  against 100: commands on machines", "1000 nodes' plan commands", "100 nodes' plan commands", "", 12},
	{"validate", "`validate`", "validate", "", "s", 0.1},
	{"idle", "Resident in all of Slipway's processes on an idle worker", "worker memory", "", "MiB", 60},
	{"idle", "  with each shared page counted once", "worker memory, shared once", "", "MiB", 0},
	{"idle", "An idle agent: of a core", "agent CPU", "", "%", 1},
	{"rollout", "1,000 agents against 100: time", "1000 agents' time", "100 agents' time", "s", 12},
	{"rollout", "1,000 agents against 100: requests", "1000 agents' requests", "100 agents' requests", "", 12},
	{"rollout", "1,000 agents against 100: memory allocated", "1000 agents' memory", "100 agents' memory", "MiB", 12},
	{"rollout", "1,000 agents against 100: the API server's memory", "1000 agents' server", "100 agents' server", "MiB", 12},
	{"spec", "200 pools against 20: time", "200 pools' time", "20 pools' time", "s", 12},
	{"spec", "200 pools against 20: memory allocated", "200 pools' memory", "20 pools' memory", "MiB", 12},
	{"sent", "Bytes sent to an `ssh` host, against their plain size", "sent", "plain size", "MB", 0.5},
	{"size", "The agent's file", "binary", "", "MB", 40},
}

// pick returns the rows of the given names; all, if none is given.
func pick(list string) ([]row, error) {
	var known []string
	for _, r := range table {
		known = append(known, r.name)
	}
	names := strings.Fields(strings.ReplaceAll(list, ",", " "))
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no row %q; choose from %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(table), func(r row) bool { return len(names) > 0 && !slices.Contains(names, r.name) }), nil
}

// figures holds what each run measured, by the figure's name.
type figures map[string][]float64

func (f figures) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(f[name]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// print writes a Markdown table.
func (f figures) print(out io.Writer, rows []row) {
	w := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	defer w.Flush()
	line := func(cells ...string) { fmt.Fprintln(w, "| "+strings.Join(cells, "\t| ")+"\t|") }
	line("Work", "Measured", "Against", "Ratio", "At most", "Met")
	line(slices.Repeat([]string{"---"}, 6)...)
	for _, r := range rows {
		line(f.cells(r)...)
	}
}

func (f figures) cells(r row) []string {
	if len(f[r.figure]) == 0 || (r.against != "" && len(f[r.against]) == 0) {
		return []string{r.work, "", "", "", "", "not measured"}
	}
	withUnit := func(value float64) string { return strings.TrimSpace(format(value) + " " + r.unit) }
	judged, against, ratio, limit := f.median(r.figure), "", "", withUnit(r.limit)
	if r.against != "" {
		judged /= f.median(r.against)
		against, ratio, limit = withUnit(f.median(r.against)), format(judged), format(r.limit)
	}
	met := "yes"
	if r.limit == 0 {
		limit, met = "", ""
	} else if judged > r.limit {
		met = "NO"
	}
	return []string{r.work, withUnit(f.median(r.figure)), against, ratio, limit, met}
}

// format keeps three digits, and all those before the point.
func format(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
