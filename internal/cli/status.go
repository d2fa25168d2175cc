package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/node/protocol"
)

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func (a *app) statusCommand() *cobra.Command {
	var exitCode bool
	c := command("status", "Show the nodes, their certificates, etcd, DNS and the add-ons", "slipway status --name prod -o json", func(ctx context.Context, _ []string) error {
		c, err := a.existing(ctx)
		if err != nil {
			return err
		}
		status, err := c.Status(ctx)
		if err != nil {
			return err
		}
		if a.output == "json" {
			err = printJSON(status)
		} else {
			err = printStatus(status)
		}
		if err != nil || !exitCode || len(status.Troubles) == 0 {
			return err
		}
		return errors.New("x " + strings.Join(status.Troubles, "\nx "))
	})
	c.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1, and say why, if anything needs a look")
	return a.withCluster(a.withOutput(c))
}

func printStatus(status *cluster.Status) error {
	api := "down"
	if status.APIReady {
		api = "up"
	} else if status.APIUnknown {
		api = "unknown, as no control-plane node can be reached"
	}
	fmt.Printf("%s: Kubernetes %s on %s; the API at %s is %s\n\n", status.Name, status.Kubernetes, status.Provider, status.Endpoint, api)
	rows := [][]string{{"NODE", "POOL", "READY", "STATE", "ADDRESS", "VERSION", "REVISION", "CERTIFICATES UNTIL", "ETCD"}}
	var notes []string
	if status.Balancer != "" {
		notes = append(notes, "The API's name must point at "+status.Balancer)
	}
	for _, n := range status.Nodes {
		expiry := "-"
		if !n.CertificatesExpire.IsZero() {
			expiry = n.CertificatesExpire.UTC().Format("2006-01-02 15:04")
		}
		ready := fmt.Sprint(n.Ready)
		if !status.APIReady && n.State != "stopped" {
			ready = "unknown"
		}
		rows = append(rows, []string{n.Name, n.Pool, ready, n.State, n.Address, cmp.Or(n.Kubernetes, "-"), cmp.Or(n.Revision, "-"), expiry,
			roleInEtcd(status.Etcd, n.Address)})
		if n.Message != "" {
			notes = append(notes, fmt.Sprintf("%s: %s: %s", n.Name, cmp.Or(string(n.LastChange), n.State), n.Message))
		}
		if n.Etcd != nil {
			notes = append(notes, fmt.Sprintf("%s: etcd takes %s", n.Name, n.Etcd.Usage()))
		}
		if !n.LastBackup.IsZero() {
			notes = append(notes, fmt.Sprintf("%s: last backup at %s", n.Name, n.LastBackup.UTC().Format(time.RFC3339)))
		}
	}
	if status.UnderWay != "" {
		notes = append(notes, "slipway "+status.UnderWay+" is under way")
	}
	for _, warning := range status.Warnings {
		notes = append(notes, "warning: "+warning)
	}
	err := printTable(rows)
	if lines := addonLines(status); lines != nil {
		fmt.Println("\n" + strings.Join(lines, "\n"))
	}
	if notes != nil {
		fmt.Println("\n" + strings.Join(notes, "\n"))
	}
	return err
}

func addonLines(status *cluster.Status) []string {
	var lines []string
	if dns := status.DNS; dns != nil {
		line := fmt.Sprintf("DNS: %d/%d ready", dns.Ready, dns.Wanted)
		if len(dns.Nodes) > 0 {
			line += ", on " + strings.Join(dns.Nodes, ", ")
		}
		if dns.Message != "" {
			line += "; " + dns.Message
		}
		lines = append(lines, line)
	}
	for _, addon := range status.Addons {
		if addon.Ready {
			lines = append(lines, "add-on "+addon.Name+": ready")
		} else {
			lines = append(lines, "add-on "+addon.Name+": not ready: "+addon.Message)
		}
	}
	return lines
}

func roleInEtcd(members []protocol.Member, address string) string {
	for _, member := range members {
		switch {
		case member.Address != address:
		case !member.Healthy:
			return "unhealthy"
		case member.Learner:
			return "learner"
		case member.Leader:
			return "healthy, leader"
		default:
			return "healthy"
		}
	}
	return "-"
}
