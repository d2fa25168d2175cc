package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// largest is about as many local nodes as two cores keep Ready.
var largest = design{members: 3, workers: 5}

// commands are timed in this order. apply comes twice: to make the cluster, and with nothing to do.
var commands = []string{
	"apply --yes", "validate", "render --out rendered", "doctor", "plan", "apply --yes", "status", "check", "list", "history", "addons",
	"kubeconfig", "access list", "exec control-plane-1 -- true", "logs control-plane-1", "diagnose --out report.tar.gz",
	"backup --out backup", "backup list", "backup verify backup", "node reboot control-plane-1 --yes",
	"stop --yes", "start --yes", "delete --yes",
}

// titleOf returns a command without its options and arguments.
func titleOf(i int) string {
	words := slices.DeleteFunc(strings.Fields(commands[i]), func(word string) bool { return word == "--yes" })
	end := 1
	if len(words) > 1 && slices.Contains([]string{"access", "backup", "node"}, words[0]) {
		end = 2
	}
	title := "`" + strings.Join(words[:end], " ") + "`"
	if i == 0 {
		return title + ", for a new cluster"
	}
	return title
}

func figureOf(i int, d design) string {
	return fmt.Sprintf("%s on %d nodes", titleOf(i), max(d.members, 1)+d.workers)
}

func commandRows() (rows []row) {
	for i := range commands {
		rows = append(rows, row{"commands", titleOf(i), figureOf(i, largest), figureOf(i, design{}), "s", 0})
	}
	return rows
}

// everyCommand times each once on one node, and once on the largest cluster.
func (b *bench) everyCommand(ctx context.Context) error {
	for _, d := range []design{{}, largest} {
		if err := b.withCluster(ctx, fmt.Sprint("commands-", d.workers), d, func(c *slipwayCluster) error {
			for i, command := range commands {
				seconds, _, err := c.timed(ctx, d, strings.Fields(command)...)
				if err != nil {
					return err
				}
				c.record(figureOf(i, d), seconds)
			}
			c.isDeleted = true
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}
